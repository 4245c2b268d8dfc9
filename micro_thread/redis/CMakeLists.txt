file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.h detail/*.h)

mt_add_library(mt_redis mt-redis EXPORT_NAME redis SOURCES ${sources} HEADERS ${headers})
target_link_libraries(mt_redis PUBLIC micro_thread
                      PRIVATE ${MT_LIBHIREDIS} ${MT_LIBURIPARSER} $<BUILD_INTERFACE:Boost::headers>)
if(MT_TLS)
  target_link_libraries(mt_redis PUBLIC tls)
  target_compile_definitions(mt_redis PRIVATE MT_HAVE_TLS)
endif()
set_target_properties(mt_redis PROPERTIES INSTALL_RPATH $ORIGIN)
mt_compile_by_folder(mt_redis ${CMAKE_CURRENT_SOURCE_DIR})
