# An outside project that uses the installed library. tests/package/check builds it.
cmake_minimum_required(VERSION 3.25)
project(ring LANGUAGES CXX)

if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
else()
  set_source_files_properties(ring.cu PROPERTIES LANGUAGE CXX)
endif()

find_package(dcgn REQUIRED)
add_executable(ring ring.cu)
target_link_libraries(ring PRIVATE dcgn::dcgn)
