add_executable(bench_harness_tests harness_tests.cpp)
target_link_libraries(bench_harness_tests PRIVATE bench_harness dcgn_catch_main)
dcgn_set_up_program(bench_harness_tests)

function(add_bench_test name processes)
  dcgn_add_test(NAME bench.${name} PROCESSES ${processes} LABELS bench ${ARGN})
endfunction()

# add_json_test(<name> <processes> <program> <tests> <rows> [GPU] ARGUMENTS <argument>...)
function(add_json_test name processes program tests rows)
  cmake_parse_arguments(PARSE_ARGV 5 arg "GPU" "" "ARGUMENTS")
  set(options "")
  set(command ${program})
  if(TARGET ${program})
    set(command $<TARGET_FILE:${program}>)
  endif()
  if(processes GREATER 1)
    list(PREPEND command ${DCGN_MPIRUN} --bind-to none -np ${processes})
  endif()
  if(arg_GPU)
    set(options GPU)
    if(processes GREATER 1)
      list(APPEND options LABELS shared-gpu)
    endif()
  endif()
  add_bench_test(${name} 0 ${options} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_json.py ${tests} ${rows}
                 ${command} ${arg_ARGUMENTS})
endfunction()

set(brief -i 3 -x 1)
set(streams ${brief} -W 4 --calls nonblocking,blocking)
set(collectives allreduce,barrier,bcast,reduce,scan,reduce-scatter,gather,scatter,allgather,alltoall,alltoallv)
set(patterns halo-2d,halo-3d,shifts,round-trip,posted-round-trip,out-of-order,master-workers,calls)
set(solver_calls sync,combine,allreduce)
set(one_sided halo-2d,halo-3d,faces,put-signal,get,${solver_calls})

add_bench_test(harness 0 COMMAND bench_harness_tests)
add_bench_test(report 0 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_report.py Table)
add_bench_test(report-sweeps 0 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_report.py Sweeps)
add_bench_test(report-docs 0 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_report.py Docs)
add_bench_test(script 0 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_report.py Script
               ENVIRONMENT BENCH_BIN=${PROJECT_BINARY_DIR}/bin)

add_json_test(latency.threads 1 bench_latency ping-pong 19 ARGUMENTS -m 0:128K ${brief})
add_json_test(latency.processes 2 bench_latency ping-pong 15 ARGUMENTS --cpu-ranks 1 -m 5:128K ${brief})
add_json_test(bandwidth 2 bench_bandwidth forward,backward,both,overlap 21
              ARGUMENTS --cpu-ranks 1 -m 16K:64K ${streams})
add_json_test(rate 1 bench_rate pairs,exchange,all-to-one 5 ARGUMENTS --cpu-ranks 3 ${streams})
add_json_test(collectives 2 bench_collectives ${collectives} 21 ARGUMENTS -m 16:32 ${brief})
add_json_test(split-collectives 2 bench_collectives ${collectives} 11 ARGUMENTS --split 2 --pending -m 72:72 ${brief})
add_json_test(waited-collectives 2 bench_collectives
              iallreduce,ibarrier,ibcast,ireduce,igather,iscatter,iallgather,ialltoall,ialltoallv 17
              ARGUMENTS -m 64:128 ${brief})
add_json_test(patterns.threads 1 bench_patterns ${patterns} 38 ARGUMENTS --cpu-ranks 12 -m 8:32 ${brief})
add_json_test(patterns.processes 2 bench_patterns ${patterns} 24
              ARGUMENTS --cpu-ranks 2 --idle 1 -m 32K:64K ${brief})
add_json_test(patterns.mpi 2 baseline_mpi ${patterns} 24 ARGUMENTS -m 8:16 ${brief})
add_json_test(one-sided.threads 1 bench_one_sided ${one_sided} 25 ARGUMENTS --cpu-ranks 12 -m 64:256 ${brief})
add_json_test(one-sided.processes 2 bench_one_sided ${one_sided} 9 ARGUMENTS --cpu-ranks 2 -m 8K:8K ${brief})
add_json_test(footprint 1 bench_footprint memory,structures 3 ARGUMENTS --ranks 1,2)
add_json_test(mpi 2 baseline_mpi ping-pong,both,all-to-one,${collectives} 15 ARGUMENTS -m 64:64 ${streams})

add_bench_test(table 0 COMMAND bench_latency -m 8:16 ${brief}
  SAYS "every timed round counts.*# Size +Latency .us. +P50 .us. +P99 .us..8 +[0-9.]+ +[0-9.]+ +[0-9.]+.16 ")
add_bench_test(worst-ratio 0 COMMAND bench_patterns -t posted-round-trip -m 8:16 ${brief}
  SAYS ".11 +[0-9.]+ .*# nonblocking over blocking: worst [0-9.]+ .[0-9]+ B., best .*# over half the size: worst [0-9.]+ .16 B.")
add_bench_test(help 0 SAYS "--window-size.*--slots-per-gpu" COMMAND bench_bandwidth --help)

function(add_refusal name message)
  add_bench_test(refuses.${name} 0 FAILS_WITH "${message}" COMMAND ${ARGN})
endfunction()

add_refusal(bad-size "size must be from 0 to 1G bytes.*'4X'" bench_latency -m 4X)
add_refusal(falling-sizes "give MIN:MAX" bench_latency -m 64:8)
add_refusal(no-iterations "iterations must be a whole number from 1" bench_bandwidth -i 0)
add_refusal(bad-test "test must be one of pairs, " bench_rate -t pears)
add_refusal(unknown-option "--window.*see --help" bench_latency --window 4)
add_refusal(one-rank "two ranks or more" bench_latency --cpu-ranks 1)
add_refusal(too-many-pairs "pairs can be at most 1 " bench_latency -p 2)
add_refusal(all-idle "idle must leave two ranks" bench_patterns --idle 1)
add_refusal(halo-on-grids "halo-2d does not run on grids" bench_one_sided --blocks 2)
add_refusal(part-of-a-double "must be multiples of 8" bench_collectives -m 4:4)
add_refusal(split-nonblocking "only the blocking collectives" bench_collectives --split 1 -t ibarrier)
add_refusal(bad-path "cannot write .*no-such-folder" bench_rate --json-file no-such-folder/rate.json)
add_refusal(one-process "use mpirun -np 2" baseline_mpi)
add_refusal(no-gpu "needs a GPU" bench_footprint -t registers)

add_json_test(gpu.bandwidth 1 bench_bandwidth forward,backward,overlap 5 GPU
              ARGUMENTS --cpu-ranks 1 --gpus 1 --slots-per-gpu 1 -m 1M:1M ${streams})
add_json_test(gpu.rate 1 bench_rate pairs,exchange,all-to-one 5 GPU
              ARGUMENTS --gpus 1 --slots-per-gpu 64 --warps ${streams})
add_json_test(gpu.collectives 1 bench_collectives ${collectives} 11 GPU
              ARGUMENTS --gpus 1 --slots-per-gpu 8 -m 64:64 ${brief})
add_json_test(gpu.patterns.blocks 1 bench_patterns ${patterns} 94 GPU
              ARGUMENTS --gpus 1 --slots-per-gpu 12 -m 128:8K ${brief})
add_json_test(gpu.patterns.warps 1 bench_patterns ${patterns} 24 GPU
              ARGUMENTS --gpus 1 --slots-per-gpu 12 --warps --cpu-ranks 1 --idle 1 -m 8:16 ${brief})
add_json_test(gpu.patterns.grids 1 bench_patterns ${patterns} 24 GPU
              ARGUMENTS --gpus 1 --slots-per-gpu 2 --grids -m 8:16 ${brief})
add_json_test(gpu.one-sided.blocks 1 bench_one_sided ${one_sided} 25 GPU
              ARGUMENTS --gpus 1 --slots-per-gpu 12 -m 2K:8K ${brief})
add_json_test(gpu.one-sided.grid 1 bench_one_sided ${solver_calls} 6 GPU
              ARGUMENTS --gpus 1 --slots-per-gpu 1 --blocks 8 ${brief})
add_json_test(gpu.floors 1 baseline_floors flag,barrier,d2d,h2d,d2h 8 GPU ARGUMENTS -m 1M:1M -W 2 ${brief})
add_json_test(gpu.host-driven 2 baseline_host_driven ping-pong 4 GPU ARGUMENTS -m 8:16 ${brief})
