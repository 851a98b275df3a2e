# Provides vergence_build_settings: what all of the project's own code is compiled with.

add_library(vergence_build_settings INTERFACE)
target_include_directories(vergence_build_settings INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(vergence_build_settings INTERFACE VERGENCE_WITH_CUDA=$<BOOL:${VERGENCE_WITH_CUDA}>
  VERGENCE_WITH_SURF=$<BOOL:${VERGENCE_SURF}>)
target_link_libraries(vergence_build_settings INTERFACE vergence_highway fmt::fmt)

# Only explicit multiply-adds are fused, so that both devices round alike.
set(cxx_flags -ffp-contract=off -Wall -Wextra)
set(cuda_flags -fmad=false --expt-relaxed-constexpr --extended-lambda -lineinfo
               -Xcompiler=-ffp-contract=off,-Wall,-Wextra)
if(VERGENCE_WERROR)
  list(APPEND cxx_flags -Werror)
  list(APPEND cuda_flags -Werror=all-warnings)
endif()
if(VERGENCE_SANITIZE)
  list(APPEND cxx_flags -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(vergence_build_settings INTERFACE -fsanitize=address,undefined)
endif()
target_compile_options(vergence_build_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>" "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
# A parent project often has no build type, and unoptimised vector code is too slow to use.
target_compile_options(vergence_build_settings INTERFACE "$<$<CONFIG:>:-O3;-DNDEBUG>")

if(VERGENCE_WITH_CUDA)
  target_include_directories(vergence_build_settings SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
endif()
