file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.h detail/*.h)

mt_add_library(mt_postgres mt-postgres EXPORT_NAME postgres SOURCES ${sources} HEADERS ${headers})
target_link_libraries(mt_postgres PUBLIC micro_thread
                      PRIVATE PkgConfig::MT_LIBPQ ${CMAKE_DL_LIBS} $<BUILD_INTERFACE:Boost::headers>)
set_target_properties(mt_postgres PROPERTIES INSTALL_RPATH $ORIGIN)
mt_compile_by_folder(mt_postgres ${CMAKE_CURRENT_SOURCE_DIR})
