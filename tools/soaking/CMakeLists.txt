if(NOT (MT_GRPC AND MT_HTTP_CLIENT AND MT_POSTGRES AND MT_REDIS AND MT_TLS))
  return()
endif()

mt_add_proto_library(soak_protos PROTOS relay.proto)

add_library(soak_common STATIC frame_calls.cpp protocol.cpp store_calls.cpp web_calls.cpp)
mt_own_target(soak_common)
mt_compile_by_folder(soak_common ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(soak_common PUBLIC soak_protos MicroThread::postgres MicroThread::redis)

foreach(name client server)
  mt_add_program(soak_${name} ${name}.cpp)
  target_link_libraries(soak_${name} PRIVATE soak_common)
endforeach()
# Enough to keep the libraries busy, in half the build time.
foreach(target soak_client soak_common soak_protos soak_server)
  target_compile_options(${target} PRIVATE -O1)
endforeach()
