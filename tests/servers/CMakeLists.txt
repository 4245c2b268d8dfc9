# The examples and the library against real servers. Without a server its tests are skipped, unless
# MT_REQUIRE_SERVERS is set in the environment, as tools/test does.
find_package(GTest REQUIRED CONFIG)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
mt_add_program(real_servers_test ${sources})
target_link_libraries(real_servers_test PRIVATE example_protocols GTest::gmock_main)
target_compile_definitions(real_servers_test PRIVATE
  EXAMPLES_DIR="$<TARGET_FILE_DIR:demo>"
  UNPACKED_SERVERS_DIR="${PROJECT_SOURCE_DIR}/build/servers")
target_compile_options(real_servers_test PRIVATE -O0) # It builds several times faster.
add_dependencies(real_servers_test back_pressure classic_tasks demo frame_loop redis_and_dns)

gtest_discover_tests(real_servers_test TEST_PREFIX servers. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                     PROPERTIES TIMEOUT 120)
gtest_discover_tests(real_servers_test TEST_PREFIX servers.plain_io. TEST_FILTER "Redis*"
                     DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                     PROPERTIES TIMEOUT 120 ENVIRONMENT MT_IO_URING=0)
