find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS fiber)
find_package(PkgConfig REQUIRED)
pkg_check_modules(BENCH_URING REQUIRED IMPORTED_TARGET liburing>=2.2)

file(GLOB common CONFIGURE_DEPENDS common/*.cpp)
add_library(bench_common STATIC ${common})
mt_own_target(bench_common)
# The frames scenarios time the game of the frame_loop example.
target_include_directories(bench_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(bench_common PUBLIC MicroThread::micro_thread PkgConfig::BENCH_URING)

# programs/NAME.cpp becomes bench_NAME.
file(GLOB programs CONFIGURE_DEPENDS programs/*.cpp)
if(NOT MT_HTTP_CLIENT)
  list(FILTER programs EXCLUDE REGEX "/http_call.cpp$")
endif()
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  mt_add_program(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE bench_common Boost::fiber)
endforeach()

if(MT_HTTP_CLIENT)
  target_link_libraries(bench_http_call PRIVATE MicroThread::http)
endif()

pkg_check_modules(BENCH_HIREDIS REQUIRED IMPORTED_TARGET hiredis)
target_link_libraries(bench_hooks PRIVATE MicroThread::hook PkgConfig::BENCH_HIREDIS)
target_link_libraries(bench_hooks_through PRIVATE MicroThread::hook ${CMAKE_DL_LIBS})

# The servers that served.py loads from outside.
foreach(name echo_asio echo_floor)
  mt_add_program(bench_${name} servers/${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE bench_common Boost::headers)
endforeach()

# The load and the peer of http_served.py. They use nothing of the library.
find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(BENCH_H2O REQUIRED IMPORTED_TARGET libh2o-evloop)
file(GLOB http_load CONFIGURE_DEPENDS http_load/*.cpp)
mt_add_program(bench_http_load ${http_load})
mt_compile_by_folder(bench_http_load http_load)
target_link_libraries(bench_http_load PRIVATE bench_common OpenSSL::Crypto)
mt_add_program(bench_http_h2o servers/http_h2o.cpp)
target_compile_definitions(bench_http_h2o PRIVATE H2O_USE_LIBUV=0)
target_link_libraries(bench_http_h2o PRIVATE bench_common PkgConfig::BENCH_H2O OpenSSL::SSL)

if(TARGET MicroThread::sync_frame)
  foreach(name burner http_server waiter)
    mt_add_program(bench_${name} servers/${name}.cpp)
    target_link_libraries(bench_${name} PRIVATE bench_common MicroThread::sync_frame)
  endforeach()
  if(NOT TARGET echo_server)  # The examples are off, and this one is measured as it is.
    mt_add_program(echo_server ${PROJECT_SOURCE_DIR}/examples/echo_server.cpp)
    target_link_libraries(echo_server PRIVATE MicroThread::sync_frame)
  endif()
endif()

if(MT_GRPC)
  add_subdirectory(rpc)
endif()
