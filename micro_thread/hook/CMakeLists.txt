file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)

mt_add_library(hook mt-hook SOURCES ${sources} ../classic/hook_switch.cpp HEADERS hook.h)
target_link_libraries(hook PUBLIC micro_thread PRIVATE ${CMAKE_DL_LIBS} $<BUILD_INTERFACE:Boost::headers>)
# With either macro, libc's headers would define or rename the functions that this library defines.
target_compile_options(hook PRIVATE -U_FORTIFY_SOURCE -U_FILE_OFFSET_BITS)
set_target_properties(hook PROPERTIES INSTALL_RPATH $ORIGIN)

# As one object, a static library brings every hook along with the switch.
if(NOT BUILD_SHARED_LIBS OR NOT DEFINED CMAKE_UNITY_BUILD)
  set_target_properties(hook PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
