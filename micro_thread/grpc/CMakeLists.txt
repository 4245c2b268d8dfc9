file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.h detail/*.h)

# Not plain `grpc`, which a project that also builds gRPC itself has already.
mt_add_library(mt_grpc mt-grpc EXPORT_NAME grpc SOURCES ${sources} HEADERS ${headers})
target_link_libraries(mt_grpc PUBLIC http MicroThread::protobuf
                      PRIVATE PkgConfig::MT_NGHTTP2 $<BUILD_INTERFACE:Boost::headers>)
set_target_properties(mt_grpc PROPERTIES INSTALL_RPATH $ORIGIN)
mt_compile_by_folder(mt_grpc ${CMAKE_CURRENT_SOURCE_DIR} detail internal)
