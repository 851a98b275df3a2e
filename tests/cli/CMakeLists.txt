vergence_add_test(cli_test SOURCES image_commands_test.cc info_test.cc stereo_test.cc LIBRARIES vergence::io)
target_compile_definitions(cli_test PRIVATE VERGENCE_PROGRAM="$<TARGET_FILE:vergence_cli>")
add_dependencies(cli_test vergence_cli)
