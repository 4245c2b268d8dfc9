file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(NOT MT_GRPC)
  list(FILTER sources EXCLUDE REGEX "/grpc_test.cpp$")
endif()
mt_add_program(load_tests ${sources})
target_link_libraries(load_tests PRIVATE test_support load_core $<$<BOOL:${MT_GRPC}>:test_protos>)
mt_build_as_tests(load_tests)
# Beside the test program, where it looks for it.
add_dependencies(load_tests mt-load)

gtest_discover_tests(load_tests TEST_PREFIX load. DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)
gtest_discover_tests(load_tests TEST_PREFIX load.plain_calls. TEST_FILTER "Load*" DISCOVERY_MODE PRE_TEST
                     PROPERTIES TIMEOUT 120 ENVIRONMENT MT_IO_URING=0)
