# SPIN's check of the inbox ring and the credits, and of the faults that ring.pml can seed.

set(check ${CMAKE_CURRENT_SOURCE_DIR}/check)
dcgn_add_test(NAME model.ring PROCESSES 0 COMMAND ${check})

# The script judges these itself, since FAILS_WITH would take a skip for a failure.
dcgn_add_test(NAME model.fault.first_mark_only PROCESSES 0
              COMMAND ${check} FIRST_MARK_ONLY "assertion violated .*loaded")
dcgn_add_test(NAME model.fault.ignore_parked PROCESSES 0
              COMMAND ${check} IGNORE_PARKED "invalid end state")
dcgn_add_test(NAME model.fault.credit_on_arrival PROCESSES 0
              COMMAND ${check} CREDIT_ON_ARRIVAL "assertion violated .*unmatchedOnCredit")
