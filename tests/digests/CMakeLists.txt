vergence_add_executable(print_digests
  SOURCES print_digests.cc ../mrf/problems.cc ../mvs/reconstruction.cc LIBRARIES vergence_test_support)
