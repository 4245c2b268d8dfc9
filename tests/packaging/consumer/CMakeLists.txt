# A user's project. It fetches the library if it is given a REPOSITORY, and otherwise finds an installed one.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES C CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(MicroThread GIT_REPOSITORY ${REPOSITORY} GIT_TAG main
                       SOURCE_DIR ${PROJECT_BINARY_DIR}/source)
  FetchContent_MakeAvailable(MicroThread)
else()
  find_package(MicroThread 0.1 REQUIRED)
endif()

add_executable(modern modern.cpp)
target_link_libraries(modern PRIVATE MicroThread::micro_thread)
add_executable(classic ../../../examples/classic/tasks.cpp)
target_link_libraries(classic PRIVATE MicroThread::micro_thread)
add_executable(from_c from_c.c)
target_link_libraries(from_c PRIVATE MicroThread::hook)
if(TARGET MicroThread::sync_frame)
  add_executable(server server.cpp)
  target_link_libraries(server PRIVATE MicroThread::sync_frame)
endif()
