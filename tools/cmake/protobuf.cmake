# Defines MicroThread::protobuf, if there is a protobuf to use: the project's own if it has one already, and else the
# system's. Users get this file too. It does not call find_package(Protobuf), whose targets, functions and cached
# paths would get in the way of a project that finds or builds its own later.
if(TARGET MicroThread::protobuf)
  return()
endif()

if(TARGET protobuf::libprotobuf)
  if(Protobuf_VERSION AND Protobuf_VERSION VERSION_LESS 3.21)
    return()
  endif()
  set(_mt_protobuf protobuf::libprotobuf)
else()
  find_package(PkgConfig QUIET)
  if(PkgConfig_FOUND)
    pkg_check_modules(MT_PROTOBUF QUIET IMPORTED_TARGET protobuf>=3.21)
  endif()
  if(NOT MT_PROTOBUF_FOUND)
    return()
  endif()
  set(_mt_protobuf PkgConfig::MT_PROTOBUF)
endif()

if(TARGET protobuf::protoc)
  get_target_property(_mt_protoc protobuf::protoc IMPORTED)
  if(_mt_protoc)
    get_target_property(_mt_protoc protobuf::protoc LOCATION)  # Other folders may not see the target.
  else()
    set(_mt_protoc $<TARGET_FILE:protobuf::protoc>)
  endif()
else()
  find_program(MT_PROTOC protoc HINTS ${MT_PROTOBUF_PREFIX}/bin)
  set(_mt_protoc ${MT_PROTOC})
endif()

add_library(MicroThread::protobuf INTERFACE IMPORTED GLOBAL)
set_target_properties(MicroThread::protobuf PROPERTIES INTERFACE_LINK_LIBRARIES ${_mt_protobuf} MT_PROTOC ${_mt_protoc})
unset(_mt_protobuf)
unset(_mt_protoc)
