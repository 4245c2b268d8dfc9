include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/MicroThread)
set(libraries micro_thread hook testing)
set(pc_files mt.pc mt-hook.pc mt-testing.pc)
if(MT_BUILD_SYNC_FRAME)
  list(APPEND libraries sync_frame)
  list(APPEND pc_files mt-sync-frame.pc)
endif()
install(TARGETS ${libraries} EXPORT MicroThreadTargets FILE_SET HEADERS
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT MicroThreadTargets NAMESPACE MicroThread:: DESTINATION ${package_dir})

install(FILES ${PROJECT_SOURCE_DIR}/tools/gdb/micro_thread.py DESTINATION ${CMAKE_INSTALL_DATADIR}/MicroThread)

get_target_property(MT_LIBRARY_TYPE micro_thread TYPE)
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/MicroThreadConfig.cmake.in MicroThreadConfig.cmake
                              INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(MicroThreadConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/MicroThreadConfig.cmake ${PROJECT_BINARY_DIR}/MicroThreadConfigVersion.cmake
        DESTINATION ${package_dir})

# The .pc file finds the rest from its own place, so `cmake --install --prefix` and moving the tree both work.
file(RELATIVE_PATH MT_PC_TO_INCLUDE ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(MT_PC_LIBS "")
if(MT_LIBRARY_TYPE STREQUAL "STATIC_LIBRARY")
  set(MT_PC_FRAME_LIBS " -lspdlog -ltomlplusplus")
  string(APPEND MT_PC_LIBS " -lboost_context -ldw")
  if(MT_LIBURING)
    string(APPEND MT_PC_LIBS " -luring")
  endif()
  string(APPEND MT_PC_LIBS " -lstdc++ -lm")  # For a program that a C compiler links.
else()
  string(APPEND MT_PC_LIBS " -Wl,-rpath,\${libdir}")
endif()
foreach(file IN LISTS pc_files)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/${file}.in ${file} @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  include(${CMAKE_CURRENT_LIST_DIR}/package.cmake)
endif()
