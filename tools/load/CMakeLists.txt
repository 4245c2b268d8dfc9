# All but the command line, for the tests too.
add_library(load_core STATIC
  connection.cpp datagram_connection.cpp dispatcher.cpp echo_codec.cpp http_codec.cpp plan.cpp
  report.cpp run.cpp schedule.cpp stream_connection.cpp tally.cpp worker.cpp)
mt_own_target(load_core)
if(MT_GRPC)
  target_sources(load_core PRIVATE grpc/connection.cpp grpc/prepare.cpp grpc/reflection.cpp)
  target_link_libraries(load_core PRIVATE MicroThread::grpc)
else()
  target_sources(load_core PRIVATE no_grpc.cpp)
endif()
mt_compile_by_folder(load_core ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(load_core PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(load_core PUBLIC MicroThread::micro_thread PRIVATE MicroThread::http)

mt_add_program(mt-load flags.cpp json_report.cpp main.cpp)
target_link_libraries(mt-load PRIVATE load_core CLI11::CLI11 nlohmann_json::nlohmann_json)
# These two run once, and optimising their libraries would take most of the build's time.
set_source_files_properties(flags.cpp json_report.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(flags.cpp PROPERTIES COMPILE_DEFINITIONS MT_LOAD_VERSION="${PROJECT_VERSION}")
mt_install_program(mt-load)
