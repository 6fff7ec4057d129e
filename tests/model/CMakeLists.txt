# SPIN's checks of the protocol's models, and of the faults that they can seed.

set(check ${CMAKE_CURRENT_SOURCE_DIR}/check)
foreach(model ring payloads matching)
  dcgn_add_test(NAME model.${model} PROCESSES 0 COMMAND ${check} ${model})
endforeach()

# The script judges these itself, since FAILS_WITH would take a skip for a failure.
function(dcgn_add_model_fault model fault report)
  string(TOLOWER ${fault} name)
  dcgn_add_test(NAME model.fault.${name} PROCESSES 0 COMMAND ${check} ${model} ${fault} "${report}")
endfunction()

dcgn_add_model_fault(ring FIRST_EPOCH_ONLY "assertion violated .*loaded")
dcgn_add_model_fault(ring IGNORE_PARKED "invalid end state")
dcgn_add_model_fault(ring CREDIT_ON_ARRIVAL "assertion violated .*unmatchedOnCredit")
dcgn_add_model_fault(ring RELEASE_PAST_LEFT "assertion violated .*ring")
dcgn_add_model_fault(ring NEVER_CLOGGED "invalid end state")

dcgn_add_model_fault(payloads IGNORE_EPOCH "assertion violated .*packets")
dcgn_add_model_fault(payloads RETURN_ON_MATCH "invalid end state")
dcgn_add_model_fault(payloads KEEP_STALE "assertion violated .*packets")
dcgn_add_model_fault(payloads KEEP_COMPLETION_BIT "invalid end state")

foreach(fault LOWEST_LANE WINDOW_PASSES_QUEUES BLOCKING_PASSES_WINDOW SKIPS_LEFT_CELLS)
  dcgn_add_model_fault(matching ${fault} "assertion violated .*owedTo")
endforeach()
