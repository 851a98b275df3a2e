find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy
  OPTIONAL_COMPONENTS ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 3 CONFIG REQUIRED)

nanobind_add_module(_native STABLE_ABI NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS
  src/arguments.cc
  src/borrowed.cc
  src/call.cc
  src/clahe.cc
  src/contexts.cc
  src/dense.cc
  src/dlpack.cc
  src/errors.cc
  src/exported.cc
  src/files.cc
  src/forks.cc
  src/framework.cc
  src/imgproc.cc
  src/matching.cc
  src/module.cc
  src/mrf.cc
  src/mvs.cc
  src/mvs_options.cc
  src/numpy_arrays.cc
  src/rows.cc
  src/stereo.cc
  src/surf.cc
  src/system.cc
  src/without_gil.cc)
target_link_libraries(_native PRIVATE vergence::io vergence_build_settings)
target_include_directories(_native SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})

# With PYTHONPATH=build/python, the package runs from the build tree.
set(package ${CMAKE_CURRENT_BINARY_DIR}/vergence)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/vergence vergence/*.py* vergence/py.typed)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/vergence/${module} ${package}/${module} SYMBOLIC)
endforeach()

include(install.cmake)
