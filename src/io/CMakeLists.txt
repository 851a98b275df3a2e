# add_library(vergence_io STATIC FILE...)
# add_library(vergence::io ALIAS vergence_io)
# target_link_libraries(vergence_io PUBLIC vergence PRIVATE vergence_build_settings)
