add_library(vergence_test_support STATIC device_test.cc test_data.cc)
target_include_directories(vergence_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(vergence_test_support PUBLIC vergence GTest::gmock PRIVATE vergence_build_settings)
target_compile_options(vergence_test_support PRIVATE ${vergence_program_flags})
set_source_files_properties(test_data.cc PROPERTIES
  COMPILE_DEFINITIONS VERGENCE_DEFAULT_TEST_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
