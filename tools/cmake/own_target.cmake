# The warnings and sanitizers of this project's own targets. None of it reaches users.
function(mt_own_target target)
  set_target_properties(${target} PROPERTIES CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion
                                           $<$<BOOL:${MT_WERROR}>:-Werror>)
  # GCC 12 gives these falsely: for a stack object in an intrusive list, and inside std::string's operator+.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-dangling-pointer -Wno-restrict>)
  if(MT_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${MT_SANITIZE} -fno-sanitize-recover=all
                                             -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE -fsanitize=${MT_SANITIZE})
  endif()
endfunction()

# A program that uses the library.
function(mt_add_program name)
  add_executable(${name} ${ARGN})
  mt_own_target(${name})
  target_link_libraries(${name} PRIVATE MicroThread::micro_thread)
endfunction()

function(mt_install_program name)
  if(MT_INSTALL)
    file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(${name} PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
    install(TARGETS ${name})
  endif()
endfunction()

# A plug-in for mt-host, as NAME.so. It gets the libraries from its host.
function(mt_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  mt_own_target(${name})
  target_include_directories(${name} PRIVATE $<TARGET_PROPERTY:sync_frame,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_options(${name} PRIVATE -fstack-clash-protection)
  set_target_properties(${name} PROPERTIES PREFIX "")
endfunction()

# mt_add_library(NAME FILE_NAME [EXPORT_NAME OTHER] SOURCES ... HEADERS ...): a library that users link as
# MicroThread::NAME, or as MicroThread::OTHER.
function(mt_add_library name file_name)
  cmake_parse_arguments(arg "" EXPORT_NAME "SOURCES;HEADERS" ${ARGN})
  if(NOT arg_EXPORT_NAME)
    set(arg_EXPORT_NAME ${name})
  endif()
  add_library(${name} ${arg_SOURCES})
  add_library(MicroThread::${arg_EXPORT_NAME} ALIAS ${name})
  mt_own_target(${name})
  target_sources(${name} PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR} FILES ${arg_HEADERS})
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME ${file_name}
    EXPORT_NAME ${arg_EXPORT_NAME}
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}  # Releases keep source compatibility, not the ABI.
    POSITION_INDEPENDENT_CODE ON)
  target_compile_features(${name} PUBLIC cxx_std_20)

  # Calls inside the library go straight to their targets, and calls out of it skip the PLT.
  target_compile_options(${name} PRIVATE -fno-semantic-interposition -fno-plt)
  target_link_options(${name} PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
endfunction()

# mt_compile_by_folder(TARGET FOLDER...): the sources under each folder are compiled as one unit, as most of a
# file's time goes into the headers that they share. -DCMAKE_UNITY_BUILD=OFF compiles them one by one.
function(mt_compile_by_folder target)
  if(DEFINED CMAKE_UNITY_BUILD AND NOT CMAKE_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(folder ${ARGN})
    file(GLOB_RECURSE members ${folder}/*.cpp)
    get_filename_component(group ${folder} NAME)
    set_source_files_properties(${members} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
