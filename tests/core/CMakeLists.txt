vergence_add_test(core_test SOURCES
  context_test.cc
  copy_test.cc
  device_test.cc
  host_memory_test.cc
  image_test.cc
  overlap_test.cc
  parallel_for_test.cc
  pool_test.cc
  rows_test.cc
  stream_cuda_test.cc
)
