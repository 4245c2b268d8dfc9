# A server among many: containers, systemd, the environment, logs, metrics and traces. It borrows from tests/operations.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(NOT (MT_TRACE AND MT_REDIS AND MT_POSTGRES AND TARGET example_protos))
  list(FILTER sources EXCLUDE REGEX "/tracing_test.cpp")
endif()
mt_add_program(fleet_tests ${sources} ${PROJECT_SOURCE_DIR}/tests/operations/deployment.cpp)
target_link_libraries(fleet_tests PRIVATE server_support MicroThread::http nlohmann_json::nlohmann_json)
mt_build_as_tests(fleet_tests)
target_compile_definitions(fleet_tests PRIVATE
  ECHO_SERVER="$<TARGET_FILE:echo_server>"
  MT_LOAD="$<TARGET_FILE:mt-load>"
  PROBE_SERVER="$<TARGET_FILE:probe_server>")
add_dependencies(fleet_tests echo_server mt-load probe_server)

if(sources MATCHES "/tracing_test.cpp")
  mt_add_program(probe_hops programs/probe_hops.cpp)
  target_link_libraries(probe_hops PRIVATE example_protos MicroThread::redis MicroThread::postgres)
  mt_build_program_quickly(probe_hops programs/probe_hops.cpp)
  target_compile_definitions(fleet_tests PRIVATE
    OTEL_PYTHON="${PROJECT_SOURCE_DIR}/build/servers/opentelemetry/bin/python"
    PROBE_HOPS="$<TARGET_FILE:probe_hops>"
    RECEIVER="${CMAKE_CURRENT_SOURCE_DIR}/programs/receiver.py")
  add_dependencies(fleet_tests probe_hops)
endif()

gtest_discover_tests(fleet_tests TEST_PREFIX fleet. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                     PROPERTIES TIMEOUT 120)

# These run the shipped files in namespaces and cgroups of their own. Where those cannot be made, they are skipped.
if(NOT MT_SANITIZE AND TARGET greeter)
  find_program(MT_PYTHON python3 REQUIRED)
  foreach(name container systemd)
    add_test(NAME fleet.${name} COMMAND ${MT_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/sandboxed/${name}_test.py)
    set_tests_properties(fleet.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 120
                         ENVIRONMENT "PROGRAMS=$<TARGET_FILE_DIR:probe_server>")
  endforeach()
endif()

add_test(NAME fleet.no_shadow_stack_mark
         COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/no_shadow_stack_mark.sh ${CMAKE_CXX_COMPILER}
                 "$<JOIN:$<TARGET_PROPERTY:micro_thread,COMPILE_OPTIONS>, >")
set_tests_properties(fleet.no_shadow_stack_mark PROPERTIES SKIP_RETURN_CODE 77)
