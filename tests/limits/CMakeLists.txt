# The limits of docs/settings.md, and the warning about too few cores.

add_executable(test_limits limits.cpp)
target_link_libraries(test_limits PRIVATE dcgn_mock_gpu)
dcgn_set_up_program(test_limits)

add_mock_gpu_program(memory_tests memory_tests.cpp)
dcgn_add_test(NAME limits.device-memory PROCESSES 0 COMMAND memory_tests)

set(cpu --cpu-ranks 2)
set(slot --cpu-ranks 0 --gpus 1 --slots-per-gpu 2)

function(add_excess name pattern)
  dcgn_add_test(NAME limits.${name} PROCESSES 0 FAILS_WITH "^dcgn: .*${pattern}" TIMEOUT 25 COMMAND test_limits ${ARGN})
endfunction()

# add_limit(<name> <resource> <setting> <its default> <flag>...): the limit can be reached, one more names the
# setting, and raising the setting by one allows that.
function(add_limit name resource setting limit)
  math(EXPR more "${limit} + 1")
  dcgn_add_test(NAME limits.${name}.reached PROCESSES 0 COMMAND test_limits ${resource} ${limit} ${ARGN})
  add_excess(${name}.passed "${limit} .*${setting}" ${resource} ${more} ${ARGN})
  dcgn_add_test(NAME limits.${name}.raised PROCESSES 0
                COMMAND test_limits ${resource} ${more} ${ARGN} ${setting} ${more})
endfunction()

add_limit(slot-requests requests      --dcgn-slot-requests 320   ${slot})
add_limit(cpu-requests  requests      --dcgn-cpu-requests  16384 ${cpu})
add_limit(communicators communicators --dcgn-communicators 2048  ${cpu})
add_limit(collectives   collectives   --dcgn-collectives   256   ${slot})

# The default takes millions of messages to reach, so these lower it.
foreach(kind cpu slot)
  add_excess(unmatched-${kind}.passed "limit of 100 .*--dcgn-max-unmatched"
             unmatched 300 ${${kind}} --dcgn-max-unmatched 100)
  dcgn_add_test(NAME limits.unmatched-${kind}.raised PROCESSES 0
                COMMAND test_limits unmatched 300 ${${kind}} --dcgn-max-unmatched 300)
endforeach()
dcgn_add_test(NAME limits.unmatched-slot.no-room PROCESSES 0 TIMEOUT 25 ENVIRONMENT FULL_DEVICES=1
              FAILS_WITH "^dcgn: .*no room for more than 26214 messages that no receive has matched: out of memory"
              COMMAND test_limits unmatched 30000 ${slot} --dcgn-slot-requests 30000)

# How far each setting goes.
foreach(ceiling cpu-ranks=4096 dcgn-slot-requests=1000000 dcgn-cpu-requests=1000000 dcgn-collectives=1000000
                dcgn-max-unmatched=1073741824 dcgn-communicators=1073741824)
  string(REPLACE "=" ";" ceiling ${ceiling})
  list(POP_FRONT ceiling flag most)
  math(EXPR more "${most} + 1")
  add_excess(ceiling.${flag} "--${flag} ${more}: .* ${most}" requests 1 --${flag} ${more})
endforeach()

add_excess(slots "257 slots cannot all be resident: the limit is 256 .*--slots-per-gpu"
           requests 1 --gpus 1 --slots-per-gpu 257)
add_excess(message "send: .*the limit is 2.56 bytes" bytes 72057594037927936)

dcgn_add_test(NAME limits.too-few-cores PROCESSES 0 CORES 1 SAYS "2 busy threads are bound to 1 CPU.*--bind-to none"
              COMMAND test_limits requests 1 ${cpu})
# The file describes a node of two CPUs, of which a control group leaves the task one.
dcgn_add_test(NAME limits.too-few-cores-srun PROCESSES 0 SAYS "2 busy threads are bound to 1 CPU.*srun --cpus-per-task 2"
              ENVIRONMENT SLURM_STEP_NUM_TASKS=1 HWLOC_XMLFILE=${CMAKE_CURRENT_SOURCE_DIR}/confined_task.xml
              COMMAND test_limits requests 1 ${cpu})
dcgn_add_test(NAME limits.enough-cores PROCESSES 0 CORES 2 COMMAND test_limits requests 1 ${cpu})
set_tests_properties(limits.enough-cores PROPERTIES FAIL_REGULAR_EXPRESSION "busy threads")
