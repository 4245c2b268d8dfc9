# Stock blocking client libraries under the hooks, against real servers.
find_package(PkgConfig REQUIRED)
pkg_check_modules(CLIENTS IMPORTED_TARGET hiredis libcurl libpq openssl>=3)
if(NOT CLIENTS_FOUND)
  message(STATUS "hiredis, libcurl, libpq or OpenSSL was not found: they will not be tested under the hooks")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
mt_add_program(clients_tests ${sources})
target_link_libraries(clients_tests PRIVATE server_support MicroThread::hook slow_resolver PkgConfig::CLIENTS)
pkg_check_modules(GRPCPP IMPORTED_TARGET grpc++)
if(GRPCPP_FOUND AND TARGET greeter AND NOT MT_SANITIZE)
  add_dependencies(clients_tests greeter)
  target_link_libraries(clients_tests PRIVATE PkgConfig::GRPCPP)
  target_compile_definitions(clients_tests PRIVATE HAVE_GRPCPP)
endif()
target_include_directories(clients_tests PRIVATE ..)
# hiredis defines _FILE_OFFSET_BITS, which rules out the tests' precompiled header.
mt_build_quickly(clients_tests)
set_target_properties(clients_tests PROPERTIES UNITY_BUILD ${unity} UNITY_BUILD_BATCH_SIZE 0)
gtest_discover_tests(clients_tests TEST_PREFIX clients. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                     PROPERTIES TIMEOUT 120)
