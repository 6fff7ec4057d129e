add_library(mover_cases OBJECT mover_tests.cpp)
target_include_directories(mover_cases PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(mover_cases PRIVATE dcgn_catch)
dcgn_enable_warnings(mover_cases)

add_mock_gpu_program(mover_tests absence_tests.cpp cuda_aware_tests.cpp mock_gpu.cpp unmatched_tests.cpp
                     LINK mover_cases MPI::MPI_CXX)
# The library looks up the test's own MPIX_Query_cuda_support.
set_target_properties(mover_tests PROPERTIES ENABLE_EXPORTS ON)

if(DCGN_HAS_CUDA)
  dcgn_add_program(mover_tests_gpu cuda.cu)
  target_link_libraries(mover_tests_gpu PRIVATE mover_cases dcgn_catch_main)
endif()

function(add_mover_test name processes cases)
  dcgn_add_test(NAME movers.team-${name} PROCESSES ${processes} ENVIRONMENT ${ARGN} COMMAND mover_tests "${cases}:*")
  dcgn_add_test(NAME movers.gpu-${name} PROCESSES ${processes} GPU ENVIRONMENT ${ARGN} DCGN_TIMEOUT=5
                COMMAND mover_tests_gpu "${cases}:*")
endfunction()

add_mover_test(peer  0 direct DCGN_GPU_IDS=0,0)
add_mover_test(ipc   2 direct DCGN_ROUTE=auto)
if(DCGN_SANITIZER STREQUAL "thread")
  # The mock GPU then shares no memory between processes. CTest lists the test as not run.
  set_tests_properties(movers.team-ipc PROPERTIES DISABLED ON)
endif()
add_mover_test(within 0 within DCGN_ROUTE=auto)
add_mover_test(relay 2 relay  DCGN_ROUTE=relay)
dcgn_add_test(NAME movers.absent-sender PROCESSES 2 COMMAND mover_tests "absent-sender:*")
dcgn_add_test(NAME movers.absent-receiver PROCESSES 0 COMMAND mover_tests "absent-receiver:*")
dcgn_add_test(NAME movers.landing PROCESSES 2 ENVIRONMENT DCGN_GPU_IDS=0 DCGN_ROUTE=relay
              COMMAND mover_tests "landing:*")
dcgn_add_test(NAME movers.prefetch PROCESSES 2 ENVIRONMENT DCGN_GPU_IDS=0 DCGN_ROUTE=relay
              COMMAND mover_tests "prefetch:*")
dcgn_add_test(NAME movers.cuda-aware PROCESSES 2 ENVIRONMENT DCGN_ROUTE=relay COMMAND mover_tests "cuda-aware:*")
dcgn_add_test(NAME movers.cuda-aware-refused PROCESSES 2 ENVIRONMENT DCGN_ROUTE=relay DCGN_CUDA_AWARE=on
              FAILS_WITH "--dcgn-cuda-aware on: MPI says that it is not CUDA-aware.*Or use auto"
              COMMAND mover_tests "relay:*")
# These are about the choices that auto makes.
add_mover_test(host  0 host   DCGN_TRANSFER=auto)
set_property(TEST movers.gpu-host APPEND PROPERTY LABELS own-method)
