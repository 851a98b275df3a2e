# A project with settings of its own that builds Vergence as a part of itself. tools/check-install runs it.
cmake_minimum_required(VERSION 4.4)
project(parent CXX)

set(CMAKE_CXX_STANDARD 17)

get_cmake_property(settings CACHE_VARIABLES)
list(FILTER settings INCLUDE REGEX "^CMAKE_(BUILD_TYPE|CXX_|INSTALL_)")
list(APPEND settings BUILD_SHARED_LIBS BUILD_TESTING CMAKE_CXX_STANDARD CMAKE_POSITION_INDEPENDENT_CODE)
list(REMOVE_DUPLICATES settings)
foreach(setting ${settings})
  set(before_${setting} "${${setting}}")
endforeach()

include(FetchContent)
FetchContent_Declare(vergence SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/../..)
FetchContent_MakeAvailable(vergence)

foreach(setting ${settings})
  if(NOT "${${setting}}" STREQUAL "${before_${setting}}")
    message(SEND_ERROR "${setting} changed from \"${before_${setting}}\" to \"${${setting}}\"")
  endif()
endforeach()

add_executable(disparity ${vergence_SOURCE_DIR}/examples/cpp/disparity.cc)
target_link_libraries(disparity PRIVATE vergence::vergence vergence::io)
