# The harness and backends of ../ranks, compiled with the cases of suite.hpp: endurance_tests runs them on the
# mock GPU, and endurance_tests_gpu on a real one.

add_compile_definitions(RANK_SUITE="endurance/suite.hpp")
add_suite_programs(endurance endurance_tests.cpp)

# add_endurance_test(<case> <name> <kind> <processes> <CPU ranks> <slots per GPU> <divisor> [<name=value>...])
# The divisor shortens the test on CPU ranks and on the mock GPU. A GPU passes all of the messages.
function(add_endurance_test case name kind processes cpu_ranks slots divisor)
  set(program endurance_tests)
  set(options "")
  set(environment DCGN_CPU_RANKS=${cpu_ranks} ${ARGN})
  if(NOT kind STREQUAL "cpu")
    list(APPEND environment DCGN_TEST_KIND=${kind} DCGN_SLOTS_PER_GPU=${slots} DCGN_GPU_IDS=0)
  endif()
  if(NOT kind MATCHES "^(cpu|team)$")
    set(program endurance_tests_gpu)
    set(options GPU TIMEOUT 40)
    # The slower methods would take minutes.
    if(NOT case STREQUAL "edges")
      list(APPEND options LABELS own-method)
      list(APPEND environment DCGN_TRANSFER=auto)
    endif()
  else()
    if(DCGN_SANITIZER)
      math(EXPR divisor "20 * ${divisor}")
    endif()
    # The library does not count the mock GPU's slots as busy threads, so on two cores two comm threads would
    # spin and starve them. On one core they yield.
    if(kind STREQUAL "team" AND name STREQUAL "relay")
      set(options CORES 1)
    endif()
    list(APPEND environment DCGN_TEST_DIVISOR=${divisor})
  endif()
  dcgn_add_test(NAME endurance.${kind}.${case}-${name} PROCESSES ${processes} ${options}
                ENVIRONMENT ${environment} COMMAND ${program} ${case})
endfunction()

# Runs a case on every route, with so many ranks at each end.
function(add_on_each_route case each)
  math(EXPR both "2 * ${each}")
  #                  case    name  kind, processes, CPU ranks, slots, divisor
  add_endurance_test(${case} alone cpu 0 ${both} 0 1)
  add_endurance_test(${case} np2   cpu 2 ${each} 0 1)
  foreach(kind team block)
    add_endurance_test(${case}      alone  ${kind} 0 0 ${both} 20)
    add_endurance_test(${case}      mixed  ${kind} 0 ${each} ${each} 1)
    add_endurance_test(${case}-back mixed  ${kind} 0 ${each} ${each} 20)
    add_endurance_test(${case}      direct ${kind} 2 0 ${each} 20)
    add_endurance_test(${case}      relay  ${kind} 2 0 ${each} 20 DCGN_ROUTE=relay)
  endforeach()
endfunction()

add_on_each_route(flood 2)
add_on_each_route(order 1)
# Each kind of group has a barrier of its own, which long waits for the host put to the test.
foreach(kind warp grid)
  add_endurance_test(order-back mixed ${kind} 0 1 1 1)
endforeach()

add_endurance_test(edges alone cpu 0 2 0 1)
add_endurance_test(edges np2   cpu 2 1 0 1)
foreach(kind team block)
  add_endurance_test(edges mixed  ${kind} 0 1 2 1)
  add_endurance_test(edges direct ${kind} 2 0 1 1)
  add_endurance_test(edges relay  ${kind} 2 0 1 1 DCGN_ROUTE=relay)
endforeach()

# The warps fill an H100.
add_endurance_test(torrent 4224  warp 0 0 4224 1)
add_endurance_test(torrent alone cpu  0 5 0 100)
add_endurance_test(torrent np2   cpu  2 2 0 200)
add_endurance_test(torrent alone team 0 0 3 2000)
