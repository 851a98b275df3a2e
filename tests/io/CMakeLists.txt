# vergence_add_test(io_test SOURCES FILE... [LIBRARIES TARGET...])
