# Deadlock reports, stall reports, failures and warnings.

add_library(hang_scenes OBJECT main.cpp)
target_include_directories(hang_scenes PUBLIC .. PRIVATE ${PROJECT_SOURCE_DIR}/include)
dcgn_enable_warnings(hang_scenes)

add_executable(test_hangs mock_gpu.cpp)
target_link_libraries(test_hangs PRIVATE hang_scenes dcgn_mock_gpu)
dcgn_set_up_program(test_hangs)
if(DCGN_HAS_CUDA)
  dcgn_add_program(test_hangs_gpu cuda.cu)
  target_link_libraries(test_hangs_gpu PRIVATE hang_scenes)
endif()

# add_scene(<name> <processes> <dcgn_add_test's options>... ARGUMENTS <scene>... <flag>...)
function(add_scene name processes)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" ARGUMENTS)
  set(program test_hangs)
  if(GPU IN_LIST arg_UNPARSED_ARGUMENTS)
    set(program test_hangs_gpu)
  endif()
  dcgn_add_test(NAME hangs.${name} PROCESSES ${processes} ${arg_UNPARSED_ARGUMENTS} COMMAND ${program} ${arg_ARGUMENTS})
endfunction()

# The job must fail with that line, and before a call has waited for 10 s.
function(add_hang name processes pattern)
  add_scene(${name} ${processes} FAILS_WITH "${pattern}" TIMEOUT 40 ENVIRONMENT DCGN_TIMEOUT=10 ${ARGN})
endfunction()

# The job must pass, and say this.
function(add_notice name processes pattern)
  add_scene(${name} ${processes} SAYS "${pattern}" ${ARGN})
endfunction()

set(slots --gpus 1 --cpu-ranks 0 --slots-per-gpu)

add_hang(ring 0 "^dcgn: deadlock: " ARGUMENTS ring --cpu-ranks 2)
add_hang(ring-np3 3 "^  cycle: 0 -> 1 -> 2 -> 3 -> 4 -> 5 -> 0$" ARGUMENTS ring --cpu-ranks 2)
add_hang(send-first 2 "^  cycle: 0 -> 1 -> 0$" ARGUMENTS sendFirst)
add_hang(ssend-first 0 "^  cycle: 0 -> 1 -> 0$" ARGUMENTS ssendFirst --cpu-ranks 2)
add_hang(ssend-first-slots 0 "^  cycle: 0 -> 1 -> 0$" ARGUMENTS ssendFirst ${slots} 2)
add_hang(wrong-tag 2 "near miss: rank 1 .* from rank 0 with tag 8$" ARGUMENTS wrongTag)
add_hang(wrong-communicator 2 "near miss: rank 1 .* tag 7, sent in another communicator" ARGUMENTS wrongCommunicator)
foreach(route auto relay)
  add_hang(last-leaves-${route} 3 "finished or never launched: rank 2$" ARGUMENTS lastLeaves --dcgn-route ${route})
endforeach()

# A slot that has left a kernel which still runs looks like one that computes.
add_hang(slot-leaves 2 "outside the library, or polling: rank 3$" ARGUMENTS lastLeaves ${slots} 2 --gpu-ids 0 --dcgn-timeout 2)
add_hang(forgotten-kind 0 "never launches them, set Config::kinds to Kinds::cpuOnly$" ARGUMENTS ring/none --gpus 1)

set(some_threads "^dcgn: rank 0 .*: only some of the rank's threads make this call")
set(partial_calls returnsEarly leaderAlone leaderFirst leaderSyncs warpSyncs peersDiffer countsDiffer)
foreach(scene IN LISTS partial_calls)
  add_hang(${scene} 0 "${some_threads}" ARGUMENTS ${scene} ${slots} 2)
endforeach()
set(left_behind "a request on shared or local memory was left at the end of its kernel")
add_hang(leaves-receive 0 "^dcgn: rank 0 .*: irecv: ${left_behind}" ARGUMENTS leavesReceive ${slots} 2)
add_hang(leaves-send 2 "^dcgn: rank 0 .*: issend: ${left_behind}" ARGUMENTS leavesSend ${slots} 1)
add_hang(leaves-collective 0 "^dcgn: rank 0 .*: iallReduce: ${left_behind}" ARGUMENTS leavesCollective ${slots} 2)

add_scene(passes-slowly 3 ARGUMENTS passesSlowly)
# The timeout is for the time since a message last came.
add_scene(trickles 0 ARGUMENTS trickles --cpu-ranks 2 --dcgn-timeout 2)
add_scene(launches-late 3 ARGUMENTS launchesLate)
add_notice(stall-np3 3 "stall.*rank 2 .process 2.*barrier.*outside the library, or polling: rank 0"
           ARGUMENTS computesLong --dcgn-stall 3)
add_notice(signal-np2 2 "on SIGUSR1:.*rank 1 .*barrier.*outside the library, or polling: rank 0" ARGUMENTS asked)
add_notice(stall 0 "rank 1 .*barrier.*stall.*outside the library, or polling: rank 0"
           ARGUMENTS computes --cpu-ranks 2 --dcgn-stall 0.5)
add_notice(signal 0 "on SIGUSR1:.*ranks 1 to 2 .process 0, CPU. on .*: barrier" ARGUMENTS asked --cpu-ranks 3)
add_notice(environment 0 "DCGN_CPU_RANK has no effect. did you mean DCGN_CPU_RANKS" ENVIRONMENT DCGN_CPU_RANK=2
           ARGUMENTS passesSlowly)
add_notice(slurm 0 "Slurm started 4 tasks.*--mpi=pmix" ENVIRONMENT SLURM_STEP_NUM_TASKS=4 ARGUMENTS passesSlowly)
# Under mpirun, that variable counts its daemons.
add_scene(slurm-mpirun 1 ENVIRONMENT SLURM_STEP_NUM_TASKS=4 ARGUMENTS reversed)
set_tests_properties(hangs.slurm-mpirun PROPERTIES FAIL_REGULAR_EXPRESSION "Slurm started")
foreach(processes 0 2)
  add_notice(leftovers-np${processes} ${processes} "never received. for one, rank 0 sent rank [13] 4 bytes with tag 8"
             ARGUMENTS leavesWork --cpu-ranks 2)
endforeach()
add_notice(leftover-request 2 "never completed. for one, rank 0's irecv .peer 1, tag 9" ARGUMENTS leavesWork)

add_hang(killed 2 "signal 9" ARGUMENTS dies)
add_hang(interrupted 0 "^dcgn: process 0: ended by SIGINT" ARGUMENTS interrupted ${slots} 2)
add_hang(interrupted-status 0 "^exit status 130$" ARGUMENTS interrupted --cpu-ranks 2)
add_hang(interrupted-np2 2 "^dcgn: process 1: ended by SIGTERM" ENVIRONMENT OMPI_MCA_odls_base_sigkill_timeout=1
         ARGUMENTS interrupted)
add_hang(first-stops 2 "no answer from process 0" ARGUMENTS firstStops --dcgn-timeout 1)
add_hang(last-stops 2 "no answer from process 1" ARGUMENTS lastStops --dcgn-timeout 1)
add_hang(stops-at-end 2 "^dcgn: ~Runtime: timeout: a process has waited for the others" ARGUMENTS stopsAtEnd
         --dcgn-timeout 0.5)
add_hang(comm-thread-stuck 0 "comm thread has been held up .* for 7 s" ARGUMENTS frees --gpus 1 --dcgn-transfer dma
         --dcgn-timeout 1)
add_hang(no-scratch 2 "^dcgn: rank 1 .*sendRecvReplace: no room for 140737488355328 bytes" ARGUMENTS exhausts)

add_hang(gpu-crowd 0 "^  ranks 0 to 4222 .process 0, GPU 0, slots 0 to 4222. on .*: recv .peer its rank .1, tag 7.$" GPU
         ARGUMENTS ring ${slots} 4224)
add_hang(gpu-send-first 2 "^  cycle: 0 -> 1 -> 0$" GPU ARGUMENTS sendFirst ${slots} 1)
add_hang(gpu-ssend-first 0 "^  cycle: 0 -> 1 -> 0$" GPU ARGUMENTS ssendFirst ${slots} 2)
add_hang(gpu-dma 0 "^  cycle: 0 -> 1 -> 0$" GPU ARGUMENTS ring --gpus 1 --dcgn-transfer dma)
add_hang(gpu-no-mps 2 "2 processes share device 0 without MPS" GPU ARGUMENTS ring ${slots} 1)
add_hang(gpu-forgotten 0 "finished or never launched: rank 1$" GPU ARGUMENTS computes/none --gpus 1)
add_hang(gpu-warp-leaves 0 "outside the library, or polling: rank 4223$" GPU
         ARGUMENTS lastLeaves ${slots} 4224 --dcgn-timeout 2)
add_scene(gpu-signalling 0 GPU ARGUMENTS computesLong/signalling ${slots} 2)
foreach(kind warp block grid)
  foreach(scene IN LISTS partial_calls)
    add_hang(gpu-${scene}-${kind} 0 "only some of the rank's threads make" GPU ARGUMENTS ${scene}/${kind} ${slots} 2)
  endforeach()
endforeach()
add_hang(gpu-blocks-return 0 "^dcgn: rank 0 .*: sync: timeout" GPU ARGUMENTS blocksReturn/grid ${slots} 1 --dcgn-timeout 1)
add_hang(gpu-leaves-receive 0 "^dcgn: rank 0 .*: irecv: ${left_behind}" GPU ARGUMENTS leavesReceive/block ${slots} 2)
add_hang(gpu-leaves-send 2 "^dcgn: rank 0 .*: issend: ${left_behind}" GPU ARGUMENTS leavesSend ${slots} 1)
add_hang(gpu-unstarted 0 "not started, or yet to make a communicator: ranks 1 to 2$" GPU
         ARGUMENTS awaitsLast/held --gpus 1 --slots-per-gpu 2 --dcgn-timeout 1)
set(frees frees --gpus 1 --dcgn-timeout 1.5 --dcgn-transfer)
add_hang(gpu-frees 0 "such as cudaFree" GPU ARGUMENTS ${frees} auto)
add_hang(gpu-frees-named 0 "outside the library, or polling: rank 0$" GPU ARGUMENTS ${frees} auto)
add_hang(gpu-frees-dma 0 "the comm thread has been held up .* A cudaFree or a cudaMemcpy" GPU ARGUMENTS ${frees} dma)
add_hang(gpu-bad-address 2 "^dcgn: ranks 2 to 3 .*kernel: it failed: .*illegal" GPU ARGUMENTS strays ${slots} 2)
add_notice(gpu-signal 0 "on SIGUSR1:.*ranks 1 to 2 .*barrier" GPU ARGUMENTS asked --gpus 1 --slots-per-gpu 2)
add_hang(gpu-interrupted 0 "^dcgn: process 0: ended by SIGINT" GPU ARGUMENTS interrupted ${slots} 2)
add_hang(gpu-no-scratch 0 "sendRecvReplace: no room for .*out of memory" GPU ARGUMENTS exhausts ${slots} 2)
add_hang(gpu-no-memory 0 "Runtime: allocating [0-9]+ bytes on device 0: out of memory" GPU
         ARGUMENTS ring ${slots} 4224 --dcgn-slot-requests 1000000)
add_hang(gpu-trap 0 "^dcgn: ranks 0 to 1 .*kernel: it failed" GPU ARGUMENTS dies ${slots} 2)
add_notice(gpu-leftovers 0 "rank 0 sent rank 1 4 bytes with tag 8.*rank 0's irecv" GPU ARGUMENTS leavesWork ${slots} 2)
add_scene(gpu-reversed 0 GPU ARGUMENTS reversed ${slots} 4224)
add_scene(gpu-uses-cuda 0 GPU LABELS own-method ENVIRONMENT DCGN_TRANSFER=auto ARGUMENTS usesCuda --gpus 1)
