# vergence_add_test(stereo_test SOURCES FILE... [LIBRARIES TARGET...])
