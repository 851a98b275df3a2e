vergence_add_test(mrf_test SOURCES
  bad_input_test.cc
  graph_cuda_test.cc
  problems.cc
  reference.cc
  same_bytes_test.cc
  solver_test.cc
)

# Under the sanitizers this one would take minutes.
if(VERGENCE_IO AND NOT VERGENCE_SANITIZE)
  target_sources(mrf_test PRIVATE middlebury_test.cc)
  target_link_libraries(mrf_test PRIVATE vergence::io)
endif()
