file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX "^(grpc|host)/")
if(NOT MT_HTTP2)
  list(FILTER sources EXCLUDE REGEX "/http2/")
endif()
file(GLOB headers CONFIGURE_DEPENDS *.h detail/*.h)

mt_add_library(sync_frame mt-sync-frame SOURCES ${sources} HEADERS ${headers})
target_link_libraries(sync_frame PUBLIC micro_thread http PRIVATE spdlog::spdlog tomlplusplus::tomlplusplus
  $<BUILD_INTERFACE:Boost::headers> $<BUILD_INTERFACE:CLI11::CLI11> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
if(MT_HTTP2)
  target_link_libraries(sync_frame PRIVATE $<BUILD_INTERFACE:PkgConfig::MT_NGHTTP2>)
endif()
if(MT_TRACE)
  target_link_libraries(sync_frame PUBLIC mt_trace)
endif()
set_target_properties(sync_frame PROPERTIES INSTALL_RPATH $ORIGIN)
file(GLOB folders internal/*)
# A later folder takes its files from an earlier one, so the first keeps only those that are in no other.
mt_compile_by_folder(sync_frame ${CMAKE_CURRENT_SOURCE_DIR} spp ${folders})
# GCC objects to its use of an unnamed namespace in a file that is included.
set_source_files_properties(internal/log/logger.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# It runs once, and optimising CLI11 takes longer than any other unit.
set_source_files_properties(internal/config/flags.cpp PROPERTIES COMPILE_OPTIONS -O0)

if(MT_GRPC)
  add_subdirectory(grpc)
endif()
add_subdirectory(host)
