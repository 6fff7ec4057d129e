# docs/benchmarks.md explains what is here.

if(NOT DCGN_BUILD_SAMPLES)
  message(STATUS "DCGN: the benchmarks are left out, since they share the samples' helpers (DCGN_BUILD_SAMPLES)")
  return()
endif()
find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

add_library(bench_harness STATIC
  harness/job.cpp harness/memory.cpp harness/options.cpp harness/processes.cpp
  harness/report.cpp harness/seating.cpp patterns/sweep.cpp)
target_include_directories(bench_harness PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench_harness PUBLIC sample_common MPI::MPI_CXX PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(bench_harness PUBLIC $<$<BOOL:${DCGN_HAS_CUDA}>:BENCH_HAS_CUDA>)
dcgn_enable_warnings(bench_harness)

add_custom_target(benchmarks)

function(add_benchmark name)
  dcgn_add_program(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE bench_harness)
  add_dependencies(benchmarks ${name})
endfunction()

# Two programs share these kernels, which are slow to compile.
add_library(bench_stream OBJECT patterns/stream.cu)
if(NOT DCGN_HAS_CUDA)
  set_source_files_properties(patterns/stream.cu PROPERTIES LANGUAGE CXX)
endif()
target_link_libraries(bench_stream PRIVATE bench_harness)
dcgn_enable_warnings(bench_stream)

add_benchmark(bench_latency bench_latency.cpp patterns/ping_pong.cu)
add_benchmark(bench_bandwidth bench_bandwidth.cpp patterns/overlap.cu $<TARGET_OBJECTS:bench_stream>)
add_benchmark(bench_rate bench_rate.cpp $<TARGET_OBJECTS:bench_stream>)
add_benchmark(bench_collectives bench_collectives.cpp patterns/collective.cu patterns/split_collective.cu
              patterns/waited_collective.cu)
add_benchmark(bench_patterns bench_patterns.cpp patterns/everyday.cu)
add_benchmark(bench_one_sided bench_one_sided.cpp patterns/one_sided.cu)
add_benchmark(bench_footprint footprint/main.cpp)
add_subdirectory(baselines)

if(DCGN_HAS_CUDA)
  target_sources(bench_footprint PRIVATE footprint/kernels.cu)
  target_link_libraries(bench_patterns PRIVATE bench_block_baselines)
  target_link_libraries(bench_one_sided PRIVATE bench_block_baselines)
  dcgn_add_program(bench_transfer
    transfer/crowd.cpp transfer/link.cpp transfer/link_kernel.cu transfer/load.cpp transfer/main.cpp
    transfer/matrices.cpp transfer/matrix_kernels.cu transfer/messages.cpp transfer/placements.cpp
    transfer/report.cpp transfer/session.cpp transfer/slot_kernels.cu transfer/timing.cpp)
  target_include_directories(bench_transfer PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(bench_transfer PRIVATE sample_common)
  add_subdirectory(twins)
endif()

if(DCGN_BUILD_TESTS)
  add_subdirectory(tests)
endif()

if(DCGN_HAS_CUDA AND DCGN_BUILD_SAMPLES)
  add_subdirectory(flow)
endif()
