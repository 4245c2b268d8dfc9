# Headers in internal/ folders are private. Those in detail/ are installed, as templates need them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.h)
list(FILTER headers EXCLUDE REGEX "/internal/|^(grpc|hook|http|postgres|redis|testing|tls|trace)/")
list(FILTER sources EXCLUDE REGEX "^(grpc|hook|http|postgres|redis|testing|tls|trace)/|^classic/hook_switch")

mt_add_library(micro_thread mt SOURCES ${sources} HEADERS ${headers})
mt_compile_by_folder(micro_thread base classic client context diag mailbox net sched service span sync)
target_include_directories(micro_thread PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/classic>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/micro_thread/classic>)
# Stand-alone programs include the plug-ins' syncincl.h for the classic calls, and link only this library.
file(GLOB plugin_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/sync_frame/spp/*.h)
target_sources(micro_thread PUBLIC FILE_SET HEADERS FILES ${plugin_headers})
target_include_directories(micro_thread PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/sync_frame/spp>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/sync_frame/spp>)

# Without probes, a large frame could step over a stack's guard and into its neighbour.
target_compile_options(micro_thread PUBLIC -fstack-clash-protection)

# The switch keeps no shadow stack. One object without the mark is enough to keep the loader from turning one on.
include(CheckCXXCompilerFlag)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(no_shadow_stack -mbranch-protection=none)
else()
  set(no_shadow_stack -fcf-protection=none)
endif()
check_cxx_compiler_flag(${no_shadow_stack} MT_CAN_OMIT_SHADOW_STACK_MARK)
if(MT_CAN_OMIT_SHADOW_STACK_MARK)
  target_compile_options(micro_thread PRIVATE ${no_shadow_stack})
  target_link_options(micro_thread PRIVATE ${no_shadow_stack})
endif()

target_link_libraries(micro_thread PUBLIC fmt::fmt tl::expected Threads::Threads PRIVATE Boost::context
  ${MT_LIBDW} $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
if(MT_LIBURING)
  target_compile_definitions(micro_thread PRIVATE MT_HAVE_LIBURING)
  target_link_libraries(micro_thread PRIVATE PkgConfig::MT_URING)
endif()

# A call crosses several small files, and inlining across them shows in the benchmarks. A static library
# is left alone, as its objects would then tie users to one compiler version.
get_target_property(library_type micro_thread TYPE)
if(library_type STREQUAL "SHARED_LIBRARY" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_target_properties(micro_thread PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
endif()

if(MT_SANITIZE)
  # Every test spends its time here. The code around it is cheaper to run unoptimised than to optimise.
  target_compile_options(micro_thread PRIVATE $<$<CONFIG:Debug>:-O1>)
endif()

if(MT_TLS)
  add_subdirectory(tls)
endif()
if(MT_HTTP)
  add_subdirectory(http)
endif()
if(MT_TRACE)
  add_subdirectory(trace)
endif()
if(MT_GRPC)
  add_subdirectory(grpc)
endif()
if(MT_REDIS)
  add_subdirectory(redis)
endif()
if(MT_POSTGRES)
  add_subdirectory(postgres)
endif()
add_subdirectory(hook)
add_subdirectory(testing)
