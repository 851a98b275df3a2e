vergence_add_benchmark(mrf_bench SOURCES mrf_bench.cc)
