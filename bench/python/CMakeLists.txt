add_library(cpp_calls MODULE cpp_calls.cc)
target_link_libraries(cpp_calls PRIVATE vergence)
target_link_options(cpp_calls PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(cpp_calls PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
