# vergence_add_benchmark(core_bench SOURCES FILE... [LIBRARIES TARGET...])
