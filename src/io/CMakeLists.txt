add_library(vergence_io
  binary_file.cc
  canvas.cc
  cloud_preview.cc
  colmap_configs.cc
  colmap_maps.cc
  feature_previews.cc
  formats.cc
  image_io.cc
  jpeg_metadata.cc
  metadata.cc
  netpbm_read.cc
  netpbm_write.cc
  orientation.cc
  output_files.cc
  ply.cc
  png_metadata.cc
  preview.cc
  sparse_binary.cc
  sparse_model.cc
  sparse_text.cc
  text_file.cc
  tiff_metadata.cc
  tiff_tags.cc
  vips_read.cc
  vips_support.cc
  vips_write.cc
  xmp.cc)
add_library(vergence::io ALIAS vergence_io)
target_link_libraries(vergence_io
  PUBLIC vergence
  PRIVATE $<BUILD_INTERFACE:vergence_build_settings> $<BUILD_INTERFACE:Eigen3::Eigen> fmt::fmt
          PkgConfig::VERGENCE_VIPS)
