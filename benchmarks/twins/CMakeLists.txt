# Each twin is a sample's main() and arithmetic on plain MPI and CUDA. None links the library.
add_library(twin_session OBJECT session.cpp)
target_include_directories(twin_session PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(twin_session PUBLIC sample_host MPI::MPI_CXX CUDA::toolkit)
dcgn_enable_warnings(twin_session)

set(twinned cannon nbody mandelbrot cg)
foreach(sample IN LISTS twinned)
  add_executable(${sample}_twin ${sample}.cu)
  target_link_libraries(${sample}_twin PRIVATE ${sample}_host sample_host twin_session)
  dcgn_set_up_program(${sample}_twin)
  add_dependencies(benchmarks ${sample}_twin)
endforeach()

add_executable(cg_cooperative cg_cooperative.cu)
target_link_libraries(cg_cooperative PRIVATE cg_host sample_host twin_session)
dcgn_set_up_program(cg_cooperative)
add_dependencies(benchmarks cg_cooperative)

if(NOT DCGN_BUILD_TESTS)
  return()
endif()

foreach(sample IN LISTS twinned)
  set(size 601)
  if(sample STREQUAL cg)
    set(size 37) # of a cube
  endif()
  # Each way runs in a job of its own, where no earlier run has left the right data in its buffers.
  foreach(way staged overlapped pinned)
    add_sample_test(${sample}_twin gpu-${way} 4 GPU ARGUMENTS --size ${size} --way ${way} --verify)
  endforeach()
  add_sample_test(${sample}_twin gpu-alone 0 GPU ARGUMENTS --size ${size} --verify)
  add_sample_test(${sample}_twin help 0 ARGUMENTS --help)
  add_sample_test(${sample}_twin refuses-no-gpu 2 FAILS_WITH "needs a GPU")
endforeach()
add_sample_test(cg_twin gpu-np8 8 GPU ARGUMENTS --size 21 --way overlapped --verify)
add_sample_test(cg_cooperative gpu 0 GPU ARGUMENTS --size 67 --solves 2 --verify)
# From a side of three, a step refills the buffers that an earlier one read.
add_sample_test(cannon_twin gpu-np9 9 GPU ARGUMENTS --size 801 --way overlapped --verify)
add_sample_test(cannon_twin refuses-bad-way 0 FAILS_WITH "way must be fastest, staged, " ARGUMENTS --way stage)
add_sample_test(cannon_twin refuses-bad-list 0 FAILS_WITH "not .staged,.$" ARGUMENTS --way staged,)
