mt_add_program(parked parked.cpp)
target_compile_options(parked PRIVATE -O1 -g)

foreach(way live core)
  add_test(NAME debugger.${way} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check_gdb.sh ${way} $<TARGET_FILE:parked>
                                        ${PROJECT_SOURCE_DIR}/tools/gdb/micro_thread.py)
  set_tests_properties(debugger.${way} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 120)
endforeach()
