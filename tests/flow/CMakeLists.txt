# The dataflow layer: on a mock of its GPU, between engines, and on CUDA.

dcgn_add_program(flow_tests
  fake_device.cpp rig.cpp channel_tests.cpp dot_tests.cpp memory_tests.cpp random_tests.cpp record_tests.cpp
  refusal_tests.cpp remote_tests.cpp scheduler_tests.cpp budget_tests.cpp sticky_tests.cpp)
target_include_directories(flow_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(flow_tests PRIVATE dcgn::flow dcgn_catch_main MPI::MPI_CXX)
dcgn_add_test(NAME flow.double PROCESSES 0 COMMAND flow_tests ~[remote]~[stall])
dcgn_add_test(NAME flow.stall SAYS "graph 'idle', a pull from port 'out' of task '1' has waited.*task '0' waits for the program"
              PROCESSES 0 COMMAND flow_tests [stall]~[remote])
dcgn_add_test(NAME flow.remote PROCESSES 0 COMMAND flow_tests [remote]~[np2]~[stall])
dcgn_add_test(NAME flow.remote-np2 PROCESSES 2 COMMAND flow_tests --order decl [np2])
dcgn_add_test(NAME flow.remote-stall
              SAYS "channel 7 of port 'out' of task 'alone', on rank 1, has not run within.*nothing from rank 1.*gives up.*All tests passed"
              PROCESSES 0 COMMAND flow_tests [remote][stall])

if(DCGN_HAS_CUDA)
  dcgn_add_program(flow_tests_gpu gpu_tests.cpp kernels.cu)
  target_link_libraries(flow_tests_gpu PRIVATE dcgn::flow dcgn_catch_main)
  dcgn_add_program(flow_manual manual.cu)
  target_link_libraries(flow_manual PRIVATE dcgn::flow)
endif()
dcgn_add_test(NAME flow.gpu PROCESSES 0 GPU ENVIRONMENT DCGN_GPU_IDS=0,0 COMMAND flow_tests_gpu)
# A comm thread that polls by copies ends the job at a fault.
dcgn_add_test(NAME flow.gpu-fault PROCESSES 0 GPU LABELS own-method ENVIRONMENT DCGN_GPU_IDS=0,0 DCGN_TRANSFER=auto
              COMMAND flow_tests_gpu [fault])
dcgn_add_test(NAME flow.manual SAYS "1000\n4000\n9000" PROCESSES 0 GPU COMMAND flow_manual)
dcgn_add_test(NAME flow.snippets PROCESSES 0
              COMMAND ${PROJECT_SOURCE_DIR}/tests/embedding/check_snippets.py ${PROJECT_SOURCE_DIR} docs/dataflow.md)
