vergence_add_executable(print_digests SOURCES print_digests.cc ../mrf/problems.cc)
target_include_directories(print_digests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
