# Provides vergence_highway: Highway, with the SIMD targets that the library dispatches to.

set(oldest_highway 1.0.3)
add_library(vergence_highway INTERFACE)

find_package(hwy ${oldest_highway} QUIET)
if(hwy_FOUND)
  target_link_libraries(vergence_highway INTERFACE hwy::hwy)
else()
  include(FetchContent)
  set(hwy_VERSION ${oldest_highway})
  message(STATUS "Fetching Highway ${hwy_VERSION}")
  foreach(part CONTRIB EXAMPLES INSTALL TESTS)
    set(HWY_ENABLE_${part} OFF CACHE BOOL "")
  endforeach()
  set(HWY_FORCE_STATIC_LIBS ON CACHE BOOL "")
  FetchContent_Declare(highway
    GIT_REPOSITORY https://github.com/google/highway.git GIT_TAG ${hwy_VERSION} GIT_SHALLOW ON)
  FetchContent_MakeAvailable(highway)
  target_include_directories(vergence_highway SYSTEM INTERFACE ${highway_SOURCE_DIR})
  target_link_libraries(vergence_highway INTERFACE hwy)
endif()

# MulAdd is not fused below AVX2, which would change results, and SVE vectors cannot be struct members.
set(disabled_targets HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)
if(hwy_VERSION VERSION_GREATER 1.0.3)
  string(APPEND disabled_targets |HWY_SSE2)
endif()
# AVX3_DL (Ice Lake, Zen 4) has byte population counts.
target_compile_definitions(vergence_highway INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:HWY_WANT_AVX3_DL;HWY_DISABLED_TARGETS=(${disabled_targets})>")
