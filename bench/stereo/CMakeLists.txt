vergence_add_benchmark(stereo_bench SOURCES stereo_bench.cc)
vergence_add_benchmark(stereo_peer_bench SOURCES peer_bench.cc LIBRARIES opencv_peers)
target_include_directories(stereo_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(stereo_peer_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
