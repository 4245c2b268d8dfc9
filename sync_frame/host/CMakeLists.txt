mt_add_program(mt-host flows.cpp main.cpp plugin.cpp plugin_protocol.cpp)
target_link_libraries(mt-host PRIVATE sync_frame hook Boost::headers ${CMAKE_DL_LIBS})
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set_target_properties(mt-host PROPERTIES UNITY_BUILD ON)
endif()

# A plug-in finds the whole of each library in its host, whatever it was linked with.
if(NOT BUILD_SHARED_LIBS)
  set_target_properties(mt-host PROPERTIES ENABLE_EXPORTS ON)
  # Not the WHOLE_ARCHIVE feature, with which CMake may name an archive twice.
  target_link_options(mt-host PRIVATE LINKER:--whole-archive $<TARGET_FILE:hook> $<TARGET_FILE:sync_frame>
                      $<TARGET_FILE:micro_thread> LINKER:--no-whole-archive)
endif()
mt_install_program(mt-host)
