# vergence_add_test(core_test SOURCES FILE... [LIBRARIES TARGET...])
