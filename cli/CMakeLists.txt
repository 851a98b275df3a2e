# vergence_add_executable(vergence_cli SOURCES FILE... LIBRARIES vergence::io)
# set_target_properties(vergence_cli PROPERTIES OUTPUT_NAME vergence)
