# The server frame as an operator meets it: real binaries, signals, upgrades and a real proxy.
foreach(probe probe_server probe_site)
  mt_add_program(${probe} probe/${probe}.cpp)
  target_link_libraries(${probe} PRIVATE MicroThread::sync_frame nlohmann_json::nlohmann_json)
  mt_build_program_quickly(${probe} probe/${probe}.cpp)
endforeach()

mt_add_program(waiter ${PROJECT_SOURCE_DIR}/tools/benchmarks/servers/waiter.cpp)
target_link_libraries(waiter PRIVATE MicroThread::sync_frame)
mt_build_program_quickly(waiter ${PROJECT_SOURCE_DIR}/tools/benchmarks/servers/waiter.cpp)

foreach(plugin probe_plugin partial_plugin)
  mt_add_plugin(${plugin} probe/probe_plugin.cpp)
  target_compile_options(${plugin} PRIVATE -O0)
endforeach()
target_compile_definitions(partial_plugin PRIVATE WITHOUT_PROCESS)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
mt_add_program(operations_tests ${sources})
target_link_libraries(operations_tests PRIVATE server_support nlohmann_json::nlohmann_json)
mt_build_as_tests(operations_tests)
target_compile_definitions(operations_tests PRIVATE
  AGGREGATOR="$<TARGET_FILE:aggregator>"
  ECHO_SERVER="$<TARGET_FILE:echo_server>"
  FAN_OUT_PLUGIN="$<TARGET_FILE:fan_out>"
  PARTIAL_PLUGIN="$<TARGET_FILE:partial_plugin>"
  PROBE_PLUGIN="$<TARGET_FILE:probe_plugin>"
  MT_HOST="$<TARGET_FILE:mt-host>"
  MT_LOAD="$<TARGET_FILE:mt-load>"
  PROBE_SERVER="$<TARGET_FILE:probe_server>"
  PROBE_SITE="$<TARGET_FILE:probe_site>"
  WAITER="$<TARGET_FILE:waiter>"
  SAMPLE_CONFIG="${PROJECT_SOURCE_DIR}/examples/aggregator.toml")
add_dependencies(operations_tests aggregator echo_server fan_out mt-host mt-load partial_plugin probe_plugin probe_server
                 probe_site waiter)
if(TARGET storefront)
  target_compile_definitions(operations_tests PRIVATE STOREFRONT="$<TARGET_FILE:storefront>"
                             STAND_INS="$<TARGET_FILE:storefront_stand_ins>"
                             STOREFRONT_CONFIG="${PROJECT_SOURCE_DIR}/examples/storefront/storefront.toml")
  target_link_libraries(operations_tests PRIVATE MicroThread::postgres)
  add_dependencies(operations_tests storefront storefront_stand_ins)
endif()
if(TARGET standard_protos)
  target_sources(operations_tests PRIVATE grpc/health_test.cpp)
  target_link_libraries(operations_tests PRIVATE standard_protos)
  add_dependencies(operations_tests greeter)
endif()

gtest_discover_tests(operations_tests TEST_PREFIX operations. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                     NO_PRETTY_VALUES PROPERTIES TIMEOUT 120)
