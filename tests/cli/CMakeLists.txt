vergence_add_test(cli_test
  SOURCES colmap_client_test.cc dense_commands_test.cc image_commands_test.cc info_test.cc stereo_test.cc
  LIBRARIES vergence::io vergence_test_workspace)
if(VERGENCE_SURF)
  vergence_target_sources(cli_test feature_commands_test.cc)
endif()
target_compile_definitions(cli_test PRIVATE VERGENCE_PROGRAM="$<TARGET_FILE:vergence_cli>")
add_dependencies(cli_test vergence_cli)
