# The Redis client, against real servers and scripted ones.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
mt_add_program(redis_tests ${sources})
target_link_libraries(redis_tests PRIVATE test_support server_support MicroThread::redis MicroThread::sync_frame)
if(MT_TLS)
  target_link_libraries(redis_tests PRIVATE test_certificates)
  target_compile_definitions(redis_tests PRIVATE HAVE_TLS)
endif()
mt_build_as_tests(redis_tests)
gtest_discover_tests(redis_tests TEST_PREFIX redis. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                     PROPERTIES TIMEOUT 120)
