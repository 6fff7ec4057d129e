# The library inside a program that has its own MPI, threads and streams; and the ways to watch it.

set(here ${CMAKE_CURRENT_SOURCE_DIR})
add_mock_gpu_program(embedding_tests host_tests.cpp LINK MPI::MPI_CXX)
if(DCGN_HAS_CUDA)
  dcgn_add_program(embedding_tests_gpu gpu_tests.cpp stream_collective_tests.cpp stream_exchange_tests.cpp kernels.cu)
  target_link_libraries(embedding_tests_gpu PRIVATE dcgn_catch_main MPI::MPI_CXX)
endif()

dcgn_add_test(NAME embedding.np3 PROCESSES 3 COMMAND embedding_tests --order decl)
if(DCGN_SANITIZER STREQUAL "thread")
  # It cannot see how Open MPI orders two threads that both call it. CTest lists the test as not run.
  set_tests_properties(embedding.np3 PROPERTIES DISABLED ON)
endif()
dcgn_add_test(NAME embedding.gpu PROCESSES 0 GPU TIMEOUT 40 COMMAND embedding_tests_gpu --order decl)
dcgn_add_test(NAME embedding.gpu-np2 PROCESSES 2 GPU TIMEOUT 40 COMMAND embedding_tests_gpu --order decl)
dcgn_add_test(NAME embedding.first-calls PROCESSES 0 GPU COMMAND embedding_tests_gpu first-calls)
dcgn_add_test(NAME embedding.device-memory PROCESSES 0 GPU COMMAND embedding_tests_gpu device-memory)

function(add_misuse name processes pattern)
  set(program embedding_tests)
  if(GPU IN_LIST ARGN)
    set(program embedding_tests_gpu)
  endif()
  dcgn_add_test(NAME embedding.${name} PROCESSES ${processes} FAILS_WITH "${pattern}" TIMEOUT 25 ${ARGN}
                COMMAND ${program} ${name})
endfunction()

add_misuse(attached-deadlock 2 "^  cycle: 0 -> 1 -> 0$")
add_misuse(attached-wait 0 "finished or never launched: rank 0$")
add_misuse(no-such-rank 0 "attach: there is no CPU rank 1.*--cpu-ranks")
add_misuse(attached-twice 0 "attach: another thread is CPU rank 0")
add_misuse(launch-on-attached 0 "launchCpu: a thread is attached as CPU rank 0")
add_misuse(not-resident 0 "257 blocks of 64 threads cannot all be resident: the limit is 256")
add_misuse(no-such-slot 0 "StreamComm: slot 2 is out of range.* 0 to 1")
add_misuse(pageable-status 0 "recv: the status is in ordinary host memory")
add_misuse(pageable-counts 0 "allGatherV: the array of counts is in ordinary host memory")
add_misuse(released-stream 0 "barrier: the communicator is null")
add_misuse(no-mpi 0 "MPI has not started")
add_misuse(null-communicator 0 "MPI_COMM_NULL")
add_misuse(low-thread-level 2 "MPI_Init_thread and MPI_THREAD_MULTIPLE")
add_misuse(part-fails 2 "Config::cpuRanks: expected")
add_misuse(two-streams 0 "recv: two streams use this slot at once" GPU)
add_misuse(stream-deadlock 0 "^  cycle: 0 -> 0$" GPU)

dcgn_add_test(NAME info.np2 SAYS "DCGN ${PROJECT_VERSION}.*MPI: .*ranks 2 to 3 .process 1, CPU.*no GPU: .*dcgn-comm: .*DCGN_CPU_RANKS +2"
              PROCESSES 2 COMMAND dcgn-info --cpu-ranks 2)
dcgn_add_test(NAME info.help SAYS "--slots-per-gpu N.auto" PROCESSES 0 COMMAND dcgn-info --help)
dcgn_add_test(NAME info.unknown-argument PROCESSES 0 FAILS_WITH "unknown argument -x" COMMAND dcgn-info -x)
dcgn_add_test(NAME info.gpu-direct SAYS "device 0: .*dmap and dmaph .*to ranks 3 to 3: direct" PROCESSES 2 GPU COMMAND dcgn-info)
dcgn_add_test(NAME info.gpu-relay SAYS "to ranks 3 to 3: the relay, because --dcgn-route is relay" PROCESSES 2 GPU
              COMMAND dcgn-info --dcgn-route relay)

set(two ${DCGN_MPIRUN} --bind-to none -np 2 $<TARGET_FILE:test_ring>)
dcgn_add_test(NAME trace.cpu PROCESSES 0
              COMMAND ${here}/check_trace.py 6 1 "through MPI|among a process's CPU ranks" ${two} --cpu-ranks 3)
dcgn_add_test(NAME trace.gpu PROCESSES 0 GPU LABELS shared-gpu
              COMMAND ${here}/check_trace.py 8 4 "within a GPU|between GPUs, directly|through the comm thread|through MPI" ${two} --slots-per-gpu 3)
dcgn_add_test(NAME trace.gpu-direct PROCESSES 0 GPU LABELS shared-gpu
              COMMAND ${here}/check_trace.py 2 0 "between GPUs, directly" ${two} --cpu-ranks 0)
dcgn_add_test(NAME trace.full SAYS "only the first events of ranks 0 to 1. raise --dcgn-trace-events" PROCESSES 0
              COMMAND test_ring --cpu-ranks 2 --dcgn-trace ${CMAKE_CURRENT_BINARY_DIR}/full.json --dcgn-trace-events 2)
dcgn_add_test(NAME trace.bad-path PROCESSES 2 FAILS_WITH "cannot write the trace to .*no-such-folder"
              COMMAND test_ring --dcgn-trace ${CMAKE_CURRENT_BINARY_DIR}/no-such-folder/trace.json)

if(DCGN_HAS_CUDA)
  add_library(nvtx_listener MODULE nvtx_listener.cpp)
  target_include_directories(nvtx_listener SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  dcgn_enable_warnings(nvtx_listener)
  dcgn_add_test(NAME trace.nvtx SAYS "range dcgn start-up.*thread dcgn-cpu0.*range dcgn CPU rank" PROCESSES 0
                ENVIRONMENT NVTX_INJECTION64_PATH=$<TARGET_FILE:nvtx_listener> COMMAND test_ring)
endif()

dcgn_add_test(NAME docs.snippets PROCESSES 0
              COMMAND ${here}/check_snippets.py ${PROJECT_SOURCE_DIR} docs/tutorial.md docs/porting.md)
