vergence_add_test(io_test
  SOURCES foreign_files_test.cc metadata_test.cc netpbm_test.cc output_files_test.cc preview_test.cc
          round_trip_test.cc sample_files_test.cc
  LIBRARIES vergence::io PkgConfig::VERGENCE_VIPS)
