# A toolchain file for aarch64. CXX names the cross compiler, and CMAKE_FIND_ROOT_PATH the folder that Debian's
# arm64 packages were unpacked into. QEMU_LD_PREFIX tells the emulator where the C library is.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()

# The Cortex-A72 has NEON and nothing later, so any use of a newer instruction stops the tests.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu cortex-a72)
