add_library(vergence_test_workspace STATIC test_workspace.cc)
target_link_libraries(vergence_test_workspace PUBLIC vergence_handmade_model vergence::io PRIVATE vergence_build_settings)

vergence_add_test(dense_test SOURCES checks_test.cc dense_test.cc plan_test.cc records_test.cc
  LIBRARIES vergence_test_workspace)
