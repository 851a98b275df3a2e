vergence_add_test(stereo_test
  SOURCES bad_input_test.cc caller_test.cc graph_cuda_test.cc same_bytes_test.cc scenes_test.cc stages_test.cc)
if(VERGENCE_IO)
  vergence_add_test(stereo_photographs_test SOURCES photographs_test.cc LIBRARIES vergence::io)
endif()
