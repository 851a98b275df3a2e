# How each folder declares its code. In a list of sources, files named *.cu or *_cuda.cc (or, for tests,
# *_cuda_test.cc) are left out of a build without CUDA.

function(vergence_target_sources target)
  set(sources ${ARGN})
  if(NOT VERGENCE_WITH_CUDA)
    list(FILTER sources EXCLUDE REGEX "(\\.cu|_cuda(_test)?\\.cc)$")
  endif()
  target_sources(${target} PRIVATE ${sources})
endfunction()

# vergence_add_sources(FILE...) adds to vergence::vergence.
function(vergence_add_sources)
  vergence_target_sources(vergence ${ARGN})
endfunction()

# Optimising a sanitized program's own code takes longer than it saves, and hides accesses from the checks.
set(vergence_program_flags $<$<AND:$<BOOL:${VERGENCE_SANITIZE}>,$<COMPILE_LANGUAGE:CXX>>:-O0>)

# vergence_add_executable(NAME SOURCES FILE... [LIBRARIES TARGET...]) makes bin/NAME.
function(vergence_add_executable name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name})
  vergence_target_sources(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE vergence vergence_build_settings ${arg_LIBRARIES})
  target_compile_options(${name} PRIVATE ${vergence_program_flags})
endfunction()

# The same for a GoogleTest program, whose tests CTest lists one by one.
function(vergence_add_test name)
  vergence_add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE vergence_test_support GTest::gmock_main
    $<TARGET_NAME_IF_EXISTS:CUDA::cudart_static>)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
  set_property(GLOBAL APPEND PROPERTY vergence_tests ${name})
endfunction()

# The same for a Google Benchmark program. Its name ends in _bench, which `make bench` looks for.
function(vergence_add_benchmark name)
  vergence_add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/bench)
  target_link_libraries(${name} PRIVATE benchmark::benchmark_main $<TARGET_NAME_IF_EXISTS:CUDA::cudart_static>)
endfunction()
