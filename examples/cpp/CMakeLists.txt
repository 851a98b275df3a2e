cmake_minimum_required(VERSION 4.4)
project(disparity CXX)

find_package(vergence 0.1 REQUIRED COMPONENTS io)

add_executable(disparity disparity.cc)
target_link_libraries(disparity PRIVATE vergence::vergence vergence::io)
