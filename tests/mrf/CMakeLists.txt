# vergence_add_test(mrf_test SOURCES FILE... [LIBRARIES TARGET...])
