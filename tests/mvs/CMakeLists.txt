vergence_add_test(mvs_test SOURCES
  bad_input_test.cc
  caller_test.cc
  filter_test.cc
  fusion_test.cc
  reconstruction.cc
  same_bytes_test.cc
  scenes_test.cc
  views_test.cc)
