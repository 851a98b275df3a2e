add_library(vergence_io
  formats.cc
  image_io.cc
  netpbm_read.cc
  netpbm_write.cc
  output_files.cc
  preview.cc
  vips_read.cc
  vips_support.cc
  vips_write.cc)
add_library(vergence::io ALIAS vergence_io)
target_link_libraries(vergence_io
  PUBLIC vergence
  PRIVATE $<BUILD_INTERFACE:vergence_build_settings> fmt::fmt PkgConfig::VERGENCE_VIPS)
