# vergence_add_benchmark(stereo_bench SOURCES FILE... [LIBRARIES TARGET...])
