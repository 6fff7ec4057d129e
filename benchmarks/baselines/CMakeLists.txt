add_benchmark(baseline_mpi mpi.cpp)
if(NOT DCGN_HAS_CUDA)
  return()
endif()

add_library(bench_block_baselines STATIC
  bare_kernel.cu everyday_baselines.cpp signal_kernels.cu signals.cpp sketch_kernel.cu)
target_link_libraries(bench_block_baselines PRIVATE bench_harness)
dcgn_enable_warnings(bench_block_baselines)

add_benchmark(baseline_floors floors.cpp copies.cpp pass_kernel.cu)
target_link_libraries(baseline_floors PRIVATE bench_block_baselines)
add_benchmark(baseline_host_driven host_driven.cpp pass_kernel.cu ../support/waiting_kernel.cu)

set(nvshmem_hints ${NVSHMEM_HOME} $ENV{NVSHMEM_HOME})
execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/lib/nvshmem-package
                OUTPUT_VARIABLE nvshmem_package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
list(APPEND nvshmem_hints ${nvshmem_package})
find_path(DCGN_NVSHMEM_INCLUDE nvshmem.h HINTS ${nvshmem_hints} PATH_SUFFIXES include)
find_library(DCGN_NVSHMEM_HOST NAMES nvshmem_host libnvshmem_host.so.3 HINTS ${nvshmem_hints} PATH_SUFFIXES lib)
find_library(DCGN_NVSHMEM_DEVICE nvshmem_device HINTS ${nvshmem_hints} PATH_SUFFIXES lib)
if(NOT DCGN_NVSHMEM_INCLUDE OR NOT DCGN_NVSHMEM_HOST OR NOT DCGN_NVSHMEM_DEVICE)
  message(STATUS "DCGN: baseline_nvshmem is left out; set NVSHMEM_HOME or install NVSHMEM's Python package")
  return()
endif()

add_benchmark(baseline_nvshmem nvshmem.cu host_windows.cpp)
set_target_properties(baseline_nvshmem PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_include_directories(baseline_nvshmem SYSTEM PRIVATE ${DCGN_NVSHMEM_INCLUDE})
target_link_libraries(baseline_nvshmem PRIVATE ${DCGN_NVSHMEM_HOST} ${DCGN_NVSHMEM_DEVICE})
# Unlike a RUNPATH, an RPATH also serves the plug-ins that NVSHMEM loads.
target_link_options(baseline_nvshmem PRIVATE $<HOST_LINK:LINKER:--disable-new-dtags>)
