# Tests that run a whole program as a user would.

dcgn_add_program(test_classic classic.cu)
dcgn_add_test(NAME classic.cpu PROCESSES 0 COMMAND test_classic --cpu-ranks 3)
dcgn_add_test(NAME classic.cpu-np2 PROCESSES 2 COMMAND test_classic)
dcgn_add_test(NAME classic.slots PROCESSES 0 GPU COMMAND test_classic --cpu-ranks 0 --gpu-ids 0,0)
dcgn_add_test(NAME classic.mixed-np2 PROCESSES 2 GPU COMMAND test_classic --gpus 1 --slots-per-gpu 3)

set(package ${PROJECT_SOURCE_DIR}/tests/package)
dcgn_add_program(test_ring ${package}/ring.cu)
dcgn_add_test(NAME ring.unequal PROCESSES 0
              COMMAND ${package}/expect-ring 7 ${DCGN_MPIRUN} --oversubscribe --bind-to none
                      -np 1 $<TARGET_FILE:test_ring> --cpu-ranks 3 : -np 2 $<TARGET_FILE:test_ring> --cpu-ranks=2)
dcgn_add_test(NAME ring.one-rank PROCESSES 0 COMMAND ${package}/expect-ring 1 $<TARGET_FILE:test_ring>)
dcgn_add_test(NAME ring.gpu PROCESSES 0 GPU
              COMMAND ${package}/expect-ring 66 $<TARGET_FILE:test_ring> --cpu-ranks 2 --gpus 1 --slots-per-gpu 64)

# add_refusal(<name> <message> [GPU] FLAGS <flag>...), at one and two processes.
function(add_refusal name message)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" FLAGS)
  foreach(processes 0 2)
    dcgn_add_test(NAME refuses.${name}-np${processes} PROCESSES ${processes} FAILS_WITH "^dcgn: .*${message}"
                  TIMEOUT 25 ${arg_UNPARSED_ARGUMENTS} COMMAND test_ring ${arg_FLAGS})
  endforeach()
endfunction()

#REFUSALS

if(DCGN_HAS_CUDA)
  dcgn_add_test(NAME registers PROCESSES 0
                COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-registers ${CMAKE_CUDA_COMPILER} ${PROJECT_SOURCE_DIR}/include)
  set(cuda_options -DCMAKE_CUDA_COMPILER=${CMAKE_CUDA_COMPILER} -DCMAKE_CUDA_ARCHITECTURES=90)
endif()

# A library built with a sanitizer does not link into a plain program.
if(NOT DCGN_SANITIZER)
  dcgn_add_test(NAME package PROCESSES 0 TIMEOUT 240
                COMMAND ${package}/check ${PROJECT_BINARY_DIR} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} ${cuda_options})
endif()
