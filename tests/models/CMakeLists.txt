# Models of the sleep, wake and claim protocols, checked with spin. They are skipped if it is missing, unless
# MT_REQUIRE_SERVERS is set in the environment, as tools/test does.

# The arguments after the model are its switches. One that starts with FAULT_ plants a fault that must be found.
function(mt_add_model_test model)
  string(JOIN . name ${model} ${ARGN})
  string(TOLOWER ${name} name)
  list(TRANSFORM ARGN PREPEND -D OUTPUT_VARIABLE switches)
  add_test(NAME models.${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_model.sh ${CMAKE_CURRENT_SOURCE_DIR}/${model}.pml
                   ${CMAKE_CURRENT_BINARY_DIR}/${name} ${switches})
  set_tests_properties(models.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

mt_add_model_test(inbox)
mt_add_model_test(inbox FAULT_SLEEP_WITHOUT_A_LOOK)

mt_add_model_test(mailbox)
mt_add_model_test(mailbox TWO_SLOTS)
mt_add_model_test(mailbox FAULT_CLOSE_FORGETS_THE_LINE)
mt_add_model_test(mailbox FAULT_LOCKED_PUT_IS_SILENT)
mt_add_model_test(mailbox FAULT_NO_LOOK_AFTER_JOINING)
mt_add_model_test(mailbox FAULT_WATCH_WITHOUT_SWAP)

mt_add_model_test(pool)
mt_add_model_test(pool FAULT_ANY_WORKER_CLAIMS)
mt_add_model_test(pool FAULT_NO_SUCCESSOR)
mt_add_model_test(pool FAULT_ONLY_CLEAR_WORKERS_WAKE)
mt_add_model_test(pool FAULT_RUNNING_SERVICE_IS_QUEUED)
mt_add_model_test(pool FAULT_WANT_IS_FORGOTTEN)
mt_add_model_test(pool FAULT_WATCH_IGNORES_MAIL)
mt_add_model_test(pool FRUGAL)
mt_add_model_test(pool FRUGAL FAULT_KEEPER_IS_NOT_TOLD)

mt_add_model_test(process_answer)
mt_add_model_test(process_answer FAULT_REVIEW_WHILE_WATCHING)
mt_add_model_test(process_answer FAULT_RING_BEFORE_STATUS)

mt_add_model_test(process_bell)
mt_add_model_test(process_bell FAULT_DEAD_SENDER_IS_AWAITED)
mt_add_model_test(process_bell FAULT_NO_LOOK_AFTER_LINE_WAITS)
mt_add_model_test(process_bell FAULT_NO_LOOK_AFTER_NAP)
mt_add_model_test(process_bell FAULT_PUT_IS_UNANNOUNCED)
