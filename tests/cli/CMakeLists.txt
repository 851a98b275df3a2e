# vergence_add_test(cli_test SOURCES FILE... [LIBRARIES TARGET...])
