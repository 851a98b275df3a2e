# Provides vergence_highway: Highway, with the SIMD targets that the library dispatches to.
# Sets highway_library to the target that holds Highway's compiled code.

if(hwy_FOUND)
  set(highway_library hwy::hwy)
else()
  include(FetchContent)
  set(hwy_VERSION ${oldest_highway})
  message(STATUS "Fetching Highway ${hwy_VERSION}")
  # SOURCE_SUBDIR names a folder without a CMakeLists.txt, because Highway's own would put options such as
  # BUILD_SHARED_LIBS into a parent project's cache.
  FetchContent_Declare(highway
    GIT_REPOSITORY https://github.com/google/highway.git GIT_TAG ${hwy_VERSION} GIT_SHALLOW ON SOURCE_SUBDIR hwy)
  FetchContent_MakeAvailable(highway)
  set(sources aligned_allocator.cc per_target.cc print.cc targets.cc)
  list(TRANSFORM sources PREPEND ${highway_SOURCE_DIR}/hwy/)
  set(highway_library vergence_hwy)
  add_library(vergence_hwy STATIC ${sources})
  target_include_directories(vergence_hwy SYSTEM PUBLIC $<BUILD_INTERFACE:${highway_SOURCE_DIR}>)
  # Hidden, because libvips may load another version of Highway.
  set_target_properties(vergence_hwy PROPERTIES CXX_VISIBILITY_PRESET hidden)
endif()

add_library(vergence_highway INTERFACE)
target_link_libraries(vergence_highway INTERFACE ${highway_library})

# MulAdd is not fused below AVX2, which would change results, and SVE vectors cannot be struct members.
set(disabled_targets HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)
if(hwy_VERSION VERSION_GREATER 1.0.3)
  string(APPEND disabled_targets |HWY_SSE2)
endif()
# AVX3_DL (Ice Lake, Zen 4) has byte population counts. The fallback is scalars, not emulated vectors.
target_compile_definitions(vergence_highway INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:HWY_WANT_AVX3_DL;HWY_BROKEN_EMU128=1;HWY_DISABLED_TARGETS=(${disabled_targets})>")
