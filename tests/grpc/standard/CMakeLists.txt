# The clients come from gRPC's own files. So these tests also show that a program may link those messages.
find_path(MT_GRPC_PROTO_DIR grpc/testing/test.proto PATH_SUFFIXES share/grpc-proto PATHS /usr /usr/local
          DOC "The folder of grpc-proto's files")
if(NOT MT_GRPC_PROTO_DIR)
  message(STATUS "grpc-proto was not found, so the tests of health, reflection and JSON are not built")
  return()
endif()

mt_add_proto_library(standard_protos IMPORT_DIRS ${MT_GRPC_PROTO_DIR} DEPENDS test_protos
                     PROTOS ${MT_GRPC_PROTO_DIR}/grpc/health/v1/health.proto protos/lite.proto protos/store.proto
                            ${MT_GRPC_PROTO_DIR}/grpc/reflection/v1/reflection.proto)
mt_build_quickly(standard_protos)

mt_add_layer_tests(grpc_standard FOLDER .)
target_link_libraries(grpc_standard_tests PRIVATE standard_protos)
