# Sets VERGENCE_WITH_CUDA and, where it is on, enables the language and picks the architectures.

set(VERGENCE_WITH_CUDA OFF)
if(NOT VERGENCE_CUDA)
  return()
endif()

# The version is read first because distributions ship toolkits too old for enable_language to survive.
find_program(VERGENCE_NVCC NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc PATHS /usr/local/cuda/bin)
set(nvcc_version 0)
if(VERGENCE_NVCC)
  execute_process(COMMAND ${VERGENCE_NVCC} --version OUTPUT_VARIABLE nvcc_banner)
  if(nvcc_banner MATCHES "release ([0-9.]+)")
    set(nvcc_version ${CMAKE_MATCH_1})
  endif()
endif()
if(nvcc_version VERSION_LESS 12.2)
  if(NOT VERGENCE_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "VERGENCE_CUDA=${VERGENCE_CUDA} needs nvcc 12.2 or later; set CUDACXX to its path")
  endif()
  message(STATUS "No CUDA toolkit of version 12.2 or later: building for the CPU only")
  return()
endif()

set(chosen_architectures "${CMAKE_CUDA_ARCHITECTURES}$ENV{CUDAARCHS}")
set(CMAKE_CUDA_COMPILER ${VERGENCE_NVCC} CACHE FILEPATH "CUDA compiler")
enable_language(CUDA)
# The runtime is linked by name, so that it goes only where it is asked for.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
# Whatever a parent project chose for its own kernels.
set(CMAKE_CUDA_SEPARABLE_COMPILATION OFF)
# CUDA 12, which Jetsons run, goes no further.
set(CMAKE_CUDA_STANDARD 20)
find_package(CUDAToolkit REQUIRED)
# nvcc's host compiler may be older than ours, and its C++ library must not be the one that is linked.
set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES "")
set(CMAKE_CUDA_IMPLICIT_LINK_LIBRARIES "")
set(VERGENCE_WITH_CUDA ON)

# Where nobody chose, enable_language caches the compiler's default, which later runs must not take for a choice.
if(chosen_architectures STREQUAL "")
  set(VERGENCE_UNCHOSEN_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}" CACHE INTERNAL "")
endif()
# Set only now, so that a parent project's own kernels keep that default.
if(CMAKE_CUDA_ARCHITECTURES STREQUAL "${VERGENCE_UNCHOSEN_ARCHITECTURES}")
  # Code for sm_80 also runs on sm_86 and sm_89, and the PTX for sm_90 on every later GPU.
  set(architectures 75-real 80-real 87-real 90)
  if(nvcc_version VERSION_GREATER_EQUAL 12.8)
    list(APPEND architectures 120-real)
  endif()
  if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "CUDA architectures" FORCE)
    unset(VERGENCE_UNCHOSEN_ARCHITECTURES CACHE)
  else()
    set(CMAKE_CUDA_ARCHITECTURES ${architectures})
  endif()
endif()
