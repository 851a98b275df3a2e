# Finds the system's libraries, and stops with one message that names every missing package.

set(oldest_highway 1.0.3)
set(oldest_vips 8.12)
set(missing_packages "")
set(missing_libraries "")

macro(vergence_require found package library)
  if(NOT ${found})
    list(APPEND missing_packages ${package})
    string(APPEND missing_libraries "\n  ${library}")
  endif()
endmacro()

# Targets are tested, not results, because a parent project may have built these libraries itself.
find_package(TBB 2021 CONFIG QUIET)
vergence_require("TARGET;TBB::tbb" libtbb-dev "oneTBB 2021 or later")
find_package(fmt 8 CONFIG QUIET)
vergence_require("TARGET;fmt::fmt" libfmt-dev "fmt 8 or later")
find_package(Eigen3 3.4 CONFIG QUIET)
vergence_require("TARGET;Eigen3::Eigen" libeigen3-dev "Eigen 3.4")

find_package(hwy ${oldest_highway} CONFIG QUIET)
if(NOT hwy_FOUND AND NOT FETCHCONTENT_SOURCE_DIR_HIGHWAY)
  find_package(Git QUIET)
  vergence_require(Git_FOUND git "git, to fetch Highway ${oldest_highway}")
endif()

if(VERGENCE_IO)
  find_package(PkgConfig QUIET)
  vergence_require(PKG_CONFIG_FOUND pkg-config "pkg-config, to find libvips")
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(VERGENCE_VIPS QUIET IMPORTED_TARGET GLOBAL vips>=${oldest_vips})
  endif()
  vergence_require(VERGENCE_VIPS_FOUND libvips-dev "libvips ${oldest_vips} or later, for image files (VERGENCE_IO)")
  find_path(VERGENCE_XXHASH_INCLUDE_DIR xxhash.h)
  vergence_require(VERGENCE_XXHASH_INCLUDE_DIR libxxhash-dev "xxHash 0.8 or later, for the records of maps (VERGENCE_IO)")
endif()

if(VERGENCE_PROGRAM)
  find_package(CLI11 2.1 CONFIG QUIET)
  vergence_require("TARGET;CLI11::CLI11" libcli11-dev "CLI11 2.1 or later, for the program (VERGENCE_PROGRAM)")
endif()

if(VERGENCE_PYTHON)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  vergence_require(Python_FOUND python3-dev "the headers of Python 3.10 or later")
endif()

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "Vergence needs, and did not find:${missing_libraries}\n"
                      "On Debian or Ubuntu, run:\n  sudo apt-get install ${missing_packages}")
endif()
