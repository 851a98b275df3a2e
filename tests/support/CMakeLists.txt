# Apart from the rest because it is optimised even under the sanitizers: tests wait for it.
add_library(vergence_rendered_scenes STATIC cloud_score.cc rendered_scene.cc)
target_include_directories(vergence_rendered_scenes PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(vergence_rendered_scenes PUBLIC vergence PRIVATE vergence_build_settings)

add_library(vergence_test_support STATIC device_test.cc test_data.cc)
target_include_directories(vergence_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(vergence_test_support PUBLIC vergence vergence_rendered_scenes GTest::gmock
  PRIVATE vergence_build_settings)
target_compile_options(vergence_test_support PRIVATE ${vergence_program_flags})
set_source_files_properties(test_data.cc PROPERTIES
  COMPILE_DEFINITIONS VERGENCE_DEFAULT_TEST_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
