find_package(PkgConfig REQUIRED)
pkg_check_modules(VERGENCE_VIPS REQUIRED IMPORTED_TARGET GLOBAL vips>=8.12)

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
target_link_libraries(vergence_io PUBLIC vergence PRIVATE vergence_build_settings PkgConfig::VERGENCE_VIPS)
