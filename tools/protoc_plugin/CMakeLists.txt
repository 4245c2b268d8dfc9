file(GLOB sources CONFIGURE_DEPENDS *.cpp)

add_executable(protoc-gen-mt ${sources})
add_executable(MicroThread::protoc-gen-mt ALIAS protoc-gen-mt)
block(SCOPE_FOR VARIABLES)
  set(MT_SANITIZE "")  # The build runs it, even where a sanitizer cannot start.
  mt_own_target(protoc-gen-mt)
endblock()
target_compile_options(protoc-gen-mt PRIVATE -O0)  # It runs for milliseconds, and much waits for its build.
target_link_libraries(protoc-gen-mt PRIVATE ${MT_LIBPROTOC} MicroThread::protobuf fmt::fmt)
mt_compile_by_folder(protoc-gen-mt ${CMAKE_CURRENT_SOURCE_DIR})
