find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS fiber)
find_package(PkgConfig REQUIRED)
pkg_check_modules(BENCH_URING REQUIRED IMPORTED_TARGET liburing>=2.2)

file(GLOB common CONFIGURE_DEPENDS common/*.cpp)
add_library(bench_common STATIC ${common})
mt_own_target(bench_common)
target_include_directories(bench_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench_common PUBLIC PkgConfig::BENCH_URING)

# programs/NAME.cpp becomes bench_NAME.
file(GLOB programs CONFIGURE_DEPENDS programs/*.cpp)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  mt_add_program(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE bench_common Boost::fiber)
endforeach()
