# The contenders of the gRPC scenarios, but for Go's.
find_package(Protobuf REQUIRED)
pkg_check_modules(BENCH_NGHTTP2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(BENCH_GRPCPP REQUIRED IMPORTED_TARGET grpc++)
find_program(BENCH_GRPCPP_PLUGIN grpc_cpp_plugin REQUIRED)

add_custom_command(
  OUTPUT bench.pb.h bench.pb.cc bench.grpc.pb.h bench.grpc.pb.cc
  COMMAND protobuf::protoc -I${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=. --grpc_out=.
          --plugin=protoc-gen-grpc=${BENCH_GRPCPP_PLUGIN} bench.proto
  DEPENDS bench.proto)
add_library(bench_messages STATIC bench.pb.cc)
target_include_directories(bench_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(bench_messages PUBLIC protobuf::libprotobuf)

file(GLOB floor CONFIGURE_DEPENDS floor/*.cpp)
mt_add_program(bench_http2_floor ${floor})
mt_compile_by_folder(bench_http2_floor floor)
target_link_libraries(bench_http2_floor PRIVATE bench_common bench_messages PkgConfig::BENCH_NGHTTP2)

mt_add_program(bench_grpcpp grpcpp.cpp bench.grpc.pb.cc)
set_source_files_properties(bench.grpc.pb.cc PROPERTIES COMPILE_OPTIONS -w)
target_link_libraries(bench_grpcpp PRIVATE bench_common bench_messages PkgConfig::BENCH_GRPCPP)
