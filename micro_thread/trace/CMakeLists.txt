file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)

mt_add_library(mt_trace mt-trace EXPORT_NAME trace SOURCES ${sources} HEADERS span_exporter.h)
target_link_libraries(mt_trace PUBLIC http PRIVATE $<BUILD_INTERFACE:Boost::headers>)
target_compile_definitions(mt_trace PUBLIC $<BUILD_INTERFACE:MT_HAVE_TRACE>)
set_target_properties(mt_trace PROPERTIES INSTALL_RPATH $ORIGIN)
mt_compile_by_folder(mt_trace ${CMAKE_CURRENT_SOURCE_DIR})
