add_library(soak_common STATIC caller.cpp protocol.cpp)
mt_own_target(soak_common)
target_link_libraries(soak_common PUBLIC MicroThread::micro_thread)

mt_add_program(soak_client client.cpp)
target_link_libraries(soak_client PRIVATE soak_common)
mt_add_program(soak_server server.cpp)
target_link_libraries(soak_server PRIVATE soak_common MicroThread::sync_frame)
