# docs/testing.md explains what is here.

find_package(Catch2 REQUIRED)
add_library(dcgn_catch INTERFACE)
target_link_libraries(dcgn_catch INTERFACE Catch2::Catch2)
target_include_directories(dcgn_catch INTERFACE . support)
if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  add_library(dcgn_catch_main INTERFACE)
  target_link_libraries(dcgn_catch_main INTERFACE dcgn_catch Catch2::Catch2WithMain)
else()
  add_library(dcgn_catch_main STATIC support/catch_main.cpp)
  target_link_libraries(dcgn_catch_main PUBLIC dcgn_catch)
  target_compile_options(dcgn_catch_main PRIVATE -O0 -g0)
endif()

# add_mock_gpu_program(<name> <sources>... [LINK <library>...]) builds bin/<name>: Catch2 tests on the mock GPU.
function(add_mock_gpu_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINK)
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${arg_LINK} dcgn_mock_gpu dcgn_catch_main)
  dcgn_set_up_program(${name})
endfunction()

# add_suite_programs(<name> <source> [<library>...]) builds the harness of ranks/ with the Catch2 tests in <source>:
# bin/<name>_tests on the mock GPU, and bin/<name>_tests_gpu on CUDA.
function(add_suite_programs name source)
  set(ranks ${PROJECT_SOURCE_DIR}/tests/ranks)
  set(backends ${ranks}/backends)
  add_library(${name}_harness OBJECT ${source} ${ranks}/job.cpp ${backends}/cpu.cpp)
  target_include_directories(${name}_harness PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name}_harness PRIVATE dcgn_catch ${ARGN})
  dcgn_enable_warnings(${name}_harness)

  add_mock_gpu_program(${name}_tests ${backends}/mock_gpu.cpp LINK ${name}_harness)

  if(DCGN_HAS_CUDA)
    dcgn_add_program(${name}_tests_gpu ${backends}/cuda.cpp ${backends}/grid.cu ${backends}/block.cu
                     ${backends}/warp.cu ${backends}/thread.cu)
    target_link_libraries(${name}_tests_gpu PRIVATE ${name}_harness dcgn_catch_main)
    target_include_directories(${name}_tests_gpu SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  endif()
endfunction()

add_subdirectory(mock_gpu)
add_subdirectory(unit)
add_subdirectory(ranks)
add_subdirectory(movers)
add_subdirectory(collectives)
add_subdirectory(one_sided)
add_subdirectory(hangs)
add_subdirectory(model)
add_subdirectory(endurance)
add_subdirectory(limits)
add_subdirectory(soak)
add_subdirectory(programs)
add_subdirectory(everyday)
add_subdirectory(embedding)
add_subdirectory(flow)

add_mock_gpu_program(runtime_tests runtime_tests.cpp buffer_tests.cpp)
foreach(processes 0 2 3)
  dcgn_add_test(NAME runtime.np${processes} PROCESSES ${processes} COMMAND runtime_tests --order decl)
endforeach()

# Each public header compiles alone, with the host compiler and with nvcc.
set(include ${PROJECT_SOURCE_DIR}/include)
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${include} ${include}/dcgn/*.hpp ${include}/dcgn/flow/*.hpp)
add_library(public_headers OBJECT)
set(extensions cpp)
if(DCGN_HAS_CUDA)
  list(APPEND extensions cu)
endif()
foreach(header IN LISTS headers)
  foreach(extension IN LISTS extensions)
    file(CONFIGURE OUTPUT ${header}.${extension} CONTENT "#include <@header@>\n" @ONLY)
    target_sources(public_headers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${header}.${extension})
  endforeach()
endforeach()
target_include_directories(public_headers PRIVATE ${include})
# Only this one may need MPI's header.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/dcgn/mpi.hpp.cpp ${CMAKE_CURRENT_BINARY_DIR}/dcgn/mpi.hpp.cu
  PROPERTIES INCLUDE_DIRECTORIES "${MPI_CXX_INCLUDE_DIRS}" COMPILE_DEFINITIONS "${MPI_CXX_COMPILE_DEFINITIONS}")
target_compile_features(public_headers PRIVATE cxx_std_17)
dcgn_enable_warnings(public_headers)
