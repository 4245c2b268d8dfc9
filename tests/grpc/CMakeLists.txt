mt_add_proto_library(test_protos PROTOS protos/probe.proto)
mt_build_quickly(test_protos)

# The program grpc_FOLDER_tests, for the tests in a folder. With BOTH_WAYS they run again without io_uring.
function(mt_add_grpc_tests folder)
  mt_add_layer_tests(grpc_${folder} FOLDER ${folder} ${ARGN})
  target_link_libraries(grpc_${folder}_tests PRIVATE test_protos)
endfunction()

mt_add_grpc_tests(client)
target_link_libraries(grpc_client_tests PRIVATE PkgConfig::MT_NGHTTP2 $<TARGET_NAME_IF_EXISTS:test_certificates>)

if(MT_BUILD_EXAMPLES AND MT_TLS AND MT_HTTP_CLIENT AND NOT MT_SANITIZE STREQUAL "thread")
  add_subdirectory(interop)
endif()
if(NOT MT_SANITIZE)
  add_subdirectory(generator)
endif()
if(NOT MT_SANITIZE STREQUAL "thread")  # Its servers run on the test's own thread.
  add_subdirectory(standard)
endif()
if(NOT MT_SANITIZE STREQUAL "thread")  # Its servers run on the test's own thread.
  mt_add_grpc_tests(server)
  target_link_libraries(grpc_server_tests PRIVATE PkgConfig::MT_NGHTTP2)
endif()
