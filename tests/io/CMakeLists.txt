add_library(vergence_handmade_model STATIC handmade_model.cc)
target_link_libraries(vergence_handmade_model PUBLIC vergence_rendered_scenes PRIVATE vergence_build_settings Eigen3::Eigen)
target_compile_options(vergence_handmade_model PRIVATE ${vergence_program_flags})

vergence_add_test(io_test
  SOURCES dense_files_test.cc foreign_files_test.cc metadata_test.cc netpbm_test.cc output_files_test.cc
          preview_test.cc round_trip_test.cc sample_files_test.cc sparse_model_test.cc
  LIBRARIES vergence::io vergence_handmade_model PkgConfig::VERGENCE_VIPS)
