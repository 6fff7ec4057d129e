# The harness and backends of ../ranks, compiled with the cases of suite.hpp: collective_tests runs them on the
# mock GPU, and collective_tests_gpu on a real one.

add_compile_definitions(RANK_SUITE="collectives/suite.hpp")
# Over a hundred reductions for each kind of rank take long to optimise, and the tests gain little by it.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O1>)

set(block_sources blocks.cu blocks_each_operation.cu blocks_half_precision.cu)
add_suite_programs(collective collective_tests.cpp MPI::MPI_CXX)

# add_collective_test(<name> <kind> <processes> <layout> <Catch2 test spec>
#                     <dcgn_add_test's options>... [ENVIRONMENT <name=value>...])
# The kind is cpu, team or one of ../ranks/backends/cuda.cpp. layouts.hpp explains the layout.
function(add_collective_test name kind processes layout select)
  add_suite_test(collective collectives.${kind}.${name} ${kind} ${processes} "${select}"
                 ENVIRONMENT DCGN_TEST_LAYOUT=${layout} GPU_CALL_SECONDS 10 ${ARGN})
endfunction()

#                   name          kind  processes, layout, selection
add_collective_test(random-np6    cpu   6 "" [random])
add_collective_test(random-np3    team  3 "" [random])
add_collective_test(random-np9    team  9 "" [random])
add_collective_test(oracle        team  5 1+1x2,0+0x0,1+1x1 [oracle])
add_collective_test(lone-oracle   team  3 0+2x1,0+1x1 [oracle])
add_collective_test(peer-oracle   team  6 0+2x2,0+1x2 [oracle])
add_collective_test(peer-memory   team  2 0+2x1,0+1x2 [behaviour])
add_collective_test(by-mpi        team  6 1+1x1,0+0x0,0+1x2,1+0x0,0+1x1 [oracle] ENVIRONMENT DCGN_ROUTE=relay)
add_collective_test(behaviour     cpu   2 3+0x0,1+0x0 [behaviour])
add_collective_test(behaviour     team  2 1+2x1,0+1x2 [behaviour])
add_collective_test(roots         team  3 2+1x1,1+2x1,1+1x2 [roots])
add_collective_test(peer-roots    team  3 0+2x1,0+1x2,0+2x1 [roots])
add_collective_test(crowd         cpu   2 13+0x0,6+0x0 [crowd])
add_collective_test(batches       cpu   2 19+0x0,2+0x0 [batches])
add_collective_test(lone-peers    team  0 0+3x1 [batches])
add_collective_test(batches       team  0 14+1x2 [batches])
add_collective_test(peer-batches  team  2 1+2x3,0+1x4 [batches])
add_collective_test(long-batches  cpu   5 3+0x0,1+0x0,3+0x0,2+0x0,1+0x0 [batches])
# The schedules' records then lie past any that a request's handle can name.
add_collective_test(most-requests cpu   2 1+0x0,1+0x0 [crowd] ENVIRONMENT DCGN_CPU_REQUESTS=1000000)
add_collective_test(two-cores     cpu   0 16+0x0 [behaviour] CORES 2)
add_collective_test(turnover      cpu   0 2+0x0 [turnover])
# More ranks than one row takes; and GPUs that all reach one another, whose first ranks form a row.
add_collective_test(two-levels    cpu   0 170+0x0 [rows])
add_collective_test(two-levels-np2 cpu  2 161+0x0,2+0x0 [rows])
add_collective_test(one-row       team  0 0+1x5 [rows])
add_collective_test(peers         team  2 0+2x2,0+1x1 [rows])

# The crowds fill an H100. In `unequal`, six processes only play the oracle and do not open the GPU.
add_collective_test(crowd-132     block 0 0+1x132 [crowd])
add_collective_test(crowd-4224    warp  0 0+1x4224 [thousands])
add_collective_test(unequal       block 9 1+1x3,0+1x2,2+1x1 [oracle],[behaviour])
add_collective_test(by-mpi        block 6 1+1x1,0+1x3,0+1x1 [oracle] ENVIRONMENT DCGN_ROUTE=relay)
add_collective_test(lone-oracle   block 3 0+2x1,0+1x1 [oracle])
add_collective_test(peer-oracle   block 5 0+1x3,0+1x2 [oracle],[behaviour])
add_collective_test(peer-script   grid  0 0+2x2 [long] ENVIRONMENT DCGN_TEST_COLLECTIVES=500)
add_collective_test(peers         block 2 0+1x1,0+1x1 [rows])
add_collective_test(peer-roots    block 0 0+3x2 [roots])
add_collective_test(roots         block 0 2+2x2 [roots])
add_collective_test(peer-crowds   warp  0 0+2x200 [rows])
add_collective_test(batches       block 0 1+2x40 [batches])
add_collective_test(lone-peers    block 0 0+3x1 [batches])
add_collective_test(peer-batches  block 2 1+2x3,0+1x4 [batches])
add_collective_test(batches       warp  0 0+2x70 [batches])
add_collective_test(all-kinds     block 0 1+1x4 [kinds])
add_collective_test(alone         block 0 0+1x3 [half],[turnover])

if(NOT DCGN_SANITIZER)
  add_collective_test(large       cpu   2 1+0x0,1+0x0 [large] LABELS large MEMORY_GIB 10)
endif()
add_collective_test(large         full-grid 0 0+1x2 [large] LABELS large)

include(mistakes.cmake)
