# The contenders of the gRPC scenarios, but for Go's.
pkg_check_modules(BENCH_GRPCPP REQUIRED IMPORTED_TARGET grpc++)
find_program(BENCH_GRPCPP_PLUGIN grpc_cpp_plugin REQUIRED)

# Not by mt_add_proto_library, which would link our gRPC into the peers.
add_library(bench_messages STATIC)
_mt_compile_protos(bench_messages PUBLIC PROTOS bench.proto)
target_link_libraries(bench_messages PUBLIC protobuf::libprotobuf)

file(GLOB floor CONFIGURE_DEPENDS floor/*.cpp)
mt_add_program(bench_http2_floor ${floor})
mt_compile_by_folder(bench_http2_floor floor)
target_link_libraries(bench_http2_floor PRIVATE bench_common bench_messages PkgConfig::MT_NGHTTP2)

add_custom_command(
  OUTPUT bench.grpc.pb.h bench.grpc.pb.cc
  COMMAND protobuf::protoc -I${CMAKE_CURRENT_SOURCE_DIR} --grpc_out=. --plugin=protoc-gen-grpc=${BENCH_GRPCPP_PLUGIN}
          bench.proto
  DEPENDS bench.proto)
add_custom_target(bench_grpcpp_generated DEPENDS bench.grpc.pb.h)
if(TARGET mt_generated_headers)
  add_dependencies(mt_generated_headers bench_grpcpp_generated)
endif()
mt_add_program(bench_grpcpp grpcpp.cpp bench.grpc.pb.cc)
add_dependencies(bench_grpcpp bench_grpcpp_generated)
set_source_files_properties(bench.grpc.pb.cc PROPERTIES COMPILE_OPTIONS -w)
target_include_directories(bench_grpcpp SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(bench_grpcpp PRIVATE bench_common bench_messages PkgConfig::BENCH_GRPCPP)

mt_add_program(bench_grpc_client client.cpp)
target_link_libraries(bench_grpc_client PRIVATE bench_common bench_messages MicroThread::grpc)

if(TARGET MicroThread::sync_frame AND NOT TARGET greeter)  # The examples are off, and these are measured as they are.
  mt_add_proto_library(example_protos PROTOS ${PROJECT_SOURCE_DIR}/examples/protos/helloworld.proto)
  foreach(name greeter gateway)
    mt_add_program(${name} ${PROJECT_SOURCE_DIR}/examples/${name}.cpp)
    target_link_libraries(${name} PRIVATE example_protos)
  endforeach()
endif()
