# Just enough of each wire protocol for the examples.
add_library(example_protocols STATIC protocols/dns.cpp protocols/resp.cpp)
mt_own_target(example_protocols)
target_include_directories(example_protocols PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(example_protocols PUBLIC MicroThread::micro_thread)

mt_add_program(demo demo.cpp)
mt_add_program(back_pressure back_pressure.cpp)
mt_add_program(frame_loop frame_loop.cpp)
mt_add_program(classic_tasks classic/tasks.cpp)
mt_add_program(redis_and_dns redis_and_dns.cpp)
target_link_libraries(redis_and_dns PRIVATE example_protocols)

if(MT_BUILD_SYNC_FRAME)
  mt_add_program(echo_server echo_server.cpp)
  target_link_libraries(echo_server PRIVATE MicroThread::sync_frame)
  mt_add_program(aggregator aggregator.cpp)
  target_link_libraries(aggregator PRIVATE MicroThread::sync_frame example_protocols nlohmann_json::nlohmann_json)
endif()
