vergence_add_test(imgproc_test
  SOURCES box_sum_test.cu clahe_reference.cc clahe_test.cc flip_test.cc graph_cuda_test.cc integral_test.cc)
