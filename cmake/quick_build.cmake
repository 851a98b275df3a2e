# VERGENCE_QUICK_BUILD: compiles the same code at the same optimisation level in less time.
# clang-tidy and clangd cannot use such a tree's compile_commands.json.

# Compiled as one file, the commands share one copy of CLI11's code.
if(VERGENCE_PROGRAM)
  set_target_properties(vergence_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()

foreach(library nanobind-static nanobind-static-abi3)
  if(VERGENCE_PYTHON AND TARGET ${library})
    set_target_properties(${library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
endforeach()

if(VERGENCE_TESTS)
  target_precompile_headers(vergence_test_support PRIVATE
    <filesystem> <fmt/format.h> <future> <gmock/gmock.h> <gtest/gtest.h> <random>)
  # A precompiled header needs the flags that it was made with, and these two would differ between targets.
  target_compile_options(vergence_test_support PUBLIC "$<$<COMPILE_LANGUAGE:CXX>:-fPIC;-pthread>")
  get_property(tests GLOBAL PROPERTY vergence_tests)
  foreach(test ${tests})
    target_precompile_headers(${test} REUSE_FROM vergence_test_support)
  endforeach()
endif()
