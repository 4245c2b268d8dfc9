# The examples and the library against real servers. Without a server its tests are skipped, unless
# MT_REQUIRE_SERVERS is set in the environment, as tools/test does.
find_package(GTest REQUIRED CONFIG)
include(GoogleTest)

add_library(server_support STATIC child_process.cpp postgres_server.cpp redis_server.cpp reserved_port.cpp resp.cpp
                                  server_kinds.cpp server_process.cpp)
mt_own_target(server_support)
target_include_directories(server_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(server_support PUBLIC example_protocols GTest::gmock_main)
target_compile_definitions(server_support PUBLIC EXAMPLES_DIR="$<TARGET_FILE_DIR:demo>"
                                          PRIVATE UNPACKED_SERVERS_DIR="${PROJECT_SOURCE_DIR}/build/servers"
                                                  SERVER_CACHE_DIR="${CMAKE_CURRENT_BINARY_DIR}")
mt_build_as_tests(server_support)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
list(FILTER sources EXCLUDE REGEX "/nginx_test.cpp")
mt_add_program(real_servers_test ${sources})
target_link_libraries(real_servers_test PRIVATE server_support)
mt_build_as_tests(real_servers_test)
add_dependencies(real_servers_test back_pressure classic_tasks demo frame_loop)
if(MT_REDIS)
  add_dependencies(real_servers_test redis_and_dns replicas)
  target_compile_definitions(real_servers_test PRIVATE HAVE_REDIS)
endif()
if(MT_HTTP_CLIENT AND MT_TLS)
  target_sources(real_servers_test PRIVATE nginx_test.cpp)
  target_link_libraries(real_servers_test PRIVATE MicroThread::http test_certificates)
endif()
if(MT_BUILD_SYNC_FRAME)
  add_dependencies(real_servers_test three_hops)
  target_compile_definitions(real_servers_test PRIVATE HAVE_THREE_HOPS)
endif()

gtest_discover_tests(real_servers_test TEST_PREFIX servers. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                     PROPERTIES TIMEOUT 120)
gtest_discover_tests(real_servers_test TEST_PREFIX servers.plain_io. TEST_FILTER "Redis*"
                     DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                     PROPERTIES TIMEOUT 120 ENVIRONMENT MT_IO_URING=0)
