find_package(benchmark REQUIRED)

add_subdirectory(core)
add_subdirectory(imgproc)
add_subdirectory(mrf)
add_subdirectory(stereo)
if(VERGENCE_PYTHON)
  add_subdirectory(python)
endif()
