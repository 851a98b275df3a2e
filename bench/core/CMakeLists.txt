vergence_add_benchmark(core_bench SOURCES core_bench.cc)
