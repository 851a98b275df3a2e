vergence_add_benchmark(mvs_bench SOURCES mvs_bench.cc ${PROJECT_SOURCE_DIR}/tests/support/rendered_scene.cc)
target_include_directories(mvs_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
