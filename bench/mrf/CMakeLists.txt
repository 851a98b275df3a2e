# vergence_add_benchmark(mrf_bench SOURCES FILE... [LIBRARIES TARGET...])
