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
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  mt_add_program(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE bench_common Boost::fiber)
endforeach()
