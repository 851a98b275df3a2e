# What `cmake --install` installs. No installed file names the prefix, so it can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/vergence)
# Other projects' archives that a static build needs, kept off the linker's search path.
set(bundled_folder ${CMAKE_INSTALL_LIBDIR}/vergence)
get_target_property(library_type vergence TYPE)

# Each library has its own export set, so that the package can load the core without libvips.
function(vergence_install_library target name)
  # Before 1.0, each minor version may break compatibility.
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name} VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN)
  install(TARGETS ${target} EXPORT ${name}-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${name}-targets NAMESPACE vergence:: DESTINATION ${package_folder})
endfunction()

vergence_install_library(vergence vergence)
if(VERGENCE_IO)
  vergence_install_library(vergence_io io)
endif()
install(DIRECTORY include/vergence TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

if(VERGENCE_PROGRAM)
  if(library_type STREQUAL "SHARED_LIBRARY")
    file(RELATIVE_PATH program_to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_property(TARGET vergence_cli APPEND PROPERTY INSTALL_RPATH $ORIGIN/${program_to_libraries})
  endif()
  install(TARGETS vergence_cli)
endif()

if(TARGET vergence_hwy)
  install(FILES ${highway_SOURCE_DIR}/LICENSE TYPE DOC RENAME LICENSE.highway)
endif()

if(library_type STREQUAL "STATIC_LIBRARY")
  if(TARGET vergence_hwy)
    install(TARGETS vergence_hwy EXPORT vergence-targets ARCHIVE DESTINATION ${bundled_folder})
  endif()
  if(VERGENCE_WITH_CUDA)
    # With its own copy of the runtime, the package needs no toolkit. A toolkit's may be a symbolic link.
    get_target_property(runtime CUDA::cudart_static IMPORTED_LOCATION)
    file(REAL_PATH ${runtime} runtime)
    install(FILES ${runtime} DESTINATION ${bundled_folder} RENAME libcudart_static.a)
    cmake_path(ABSOLUTE_PATH bundled_folder BASE_DIRECTORY $<INSTALL_PREFIX> OUTPUT_VARIABLE installed_folder)
    foreach(library ${installed_folder}/libcudart_static.a dl pthread rt)
      target_link_libraries(vergence PRIVATE $<INSTALL_INTERFACE:${library}>)
    endforeach()
  endif()
endif()

configure_file(cmake/vergence-config.cmake.in package/vergence-config.cmake @ONLY)
write_basic_package_version_file(package/vergence-config-version.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_folder})
