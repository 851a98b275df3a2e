add_library(vergence_io
  formats.cc
  image_io.cc
  jpeg_metadata.cc
  metadata.cc
  netpbm_read.cc
  netpbm_write.cc
  orientation.cc
  output_files.cc
  png_metadata.cc
  preview.cc
  tiff_metadata.cc
  tiff_tags.cc
  vips_read.cc
  vips_support.cc
  vips_write.cc
  xmp.cc)
add_library(vergence::io ALIAS vergence_io)
target_link_libraries(vergence_io
  PUBLIC vergence
  PRIVATE $<BUILD_INTERFACE:vergence_build_settings> fmt::fmt PkgConfig::VERGENCE_VIPS)
