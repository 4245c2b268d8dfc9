# A library of its own, so that a server with no gRPC links no protobuf.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)

mt_add_library(mt_grpc_server mt-grpc-server EXPORT_NAME grpc_server SOURCES ${sources})
target_link_libraries(mt_grpc_server PUBLIC sync_frame mt_grpc
                      PRIVATE PkgConfig::MT_NGHTTP2 $<BUILD_INTERFACE:Boost::headers>)
target_link_libraries(mt_grpc_server PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
_mt_compile_protos(mt_grpc_server PRIVATE IMPORT_DIRS internal/standard/protos
                   PROTOS internal/standard/protos/mt_private/health.proto internal/standard/protos/mt_private/reflection.proto)
set_target_properties(mt_grpc_server PROPERTIES INSTALL_RPATH $ORIGIN)
mt_compile_by_folder(mt_grpc_server internal/calls internal/standard)
