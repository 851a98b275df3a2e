# Debian's packages for single OpenCV modules carry no CMake configuration.
find_path(OPENCV_INCLUDE_DIR opencv2/calib3d.hpp PATH_SUFFIXES opencv4 REQUIRED)
find_library(OPENCV_CALIB3D opencv_calib3d REQUIRED)
find_library(OPENCV_CORE opencv_core REQUIRED)
find_library(OPENCV_FLANN opencv_flann REQUIRED)

vergence_add_benchmark(stereo_bench SOURCES stereo_bench.cc)
vergence_add_benchmark(stereo_peer_bench SOURCES peer_bench.cc
  LIBRARIES ${OPENCV_CALIB3D} ${OPENCV_CORE} ${OPENCV_FLANN})
target_include_directories(stereo_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(stereo_peer_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(stereo_peer_bench SYSTEM PRIVATE ${OPENCV_INCLUDE_DIR})
