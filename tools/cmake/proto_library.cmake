# Users get this file too, with run_protoc.cmake beside it.
cmake_policy(VERSION 3.12...3.25)

# mt_add_proto_library(NAME PROTOS a.proto... [IMPORT_DIRS folder...] [DEPENDS other_proto_library...])
#
# A static library with the files' messages, services and clients. A file's name, for an `import` and in
# `#include <NAME.mt.h>`, is its path below the first of IMPORT_DIRS that holds it, or else its name alone.
function(mt_add_proto_library name)
  if(NOT TARGET MicroThread::grpc)
    message(FATAL_ERROR "mt_add_proto_library(${name}): MicroThread was built without gRPC, which needs "
                        "nghttp2, protobuf, libprotoc and protoc")
  elseif(NOT TARGET MicroThread::protobuf)
    message(FATAL_ERROR "mt_add_proto_library(${name}): protobuf 3.21 or pkg-config was not found")
  endif()
  add_library(${name} STATIC)
  _mt_compile_protos(${name} PUBLIC ${ARGN})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(${name} PUBLIC $<TARGET_NAME_IF_EXISTS:MicroThread::grpc_server> MicroThread::grpc)
  if(PROJECT_NAME STREQUAL "MicroThread" AND COMMAND mt_own_target)
    mt_own_target(${name})
  endif()
endfunction()

# Adds the generated code to a target that exists. `scope` says who may include it; the other arguments are the same.
function(_mt_compile_protos name scope)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "PROTOS;IMPORT_DIRS;DEPENDS")
  if(NOT arg_PROTOS OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: mt_add_proto_library(${name} PROTOS a.proto... [IMPORT_DIRS folder...] "
                        "[DEPENDS target...])")
  endif()
  get_target_property(protoc MicroThread::protobuf MT_PROTOC)
  if(NOT protoc)
    message(FATAL_ERROR "mt_add_proto_library(${name}): protoc was not found")
  endif()
  set(output ${CMAKE_CURRENT_BINARY_DIR}/generated/${name})
  file(MAKE_DIRECTORY ${output})
  target_include_directories(${name} SYSTEM ${scope} $<BUILD_INTERFACE:${output}>)

  set(given_roots "")
  foreach(root IN LISTS arg_IMPORT_DIRS)
    get_filename_component(root ${root} ABSOLUTE)
    list(APPEND given_roots ${root})
  endforeach()
  set(roots ${given_roots})
  set(headers "")
  foreach(proto IN LISTS arg_PROTOS)
    get_filename_component(proto ${proto} ABSOLUTE)
    get_filename_component(own_folder ${proto} DIRECTORY)
    foreach(root IN LISTS given_roots own_folder)
      cmake_path(IS_PREFIX root ${proto} holds_it)
      if(holds_it)
        list(APPEND roots ${root})
        file(RELATIVE_PATH stem ${root} ${proto})
        break()
      endif()
    endforeach()
    string(REGEX REPLACE "\\.proto(devel)?$" "" stem ${stem})
    set(stem ${output}/${stem})
    if(${stem}.mt.h IN_LIST headers)
      message(FATAL_ERROR "mt_add_proto_library(${name}): ${proto} has the same name as another of its files. "
                          "Give a folder above both in IMPORT_DIRS.")
    endif()
    list(APPEND headers ${stem}.mt.h)

    set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/run_protoc.cmake)
    add_custom_command(
      OUTPUT ${stem}.mt.h ${stem}.pb.h ${stem}.pb.cc
      COMMAND ${CMAKE_COMMAND} -Dprotoc=${protoc}
              -Dplugin=$<TARGET_FILE:MicroThread::protoc-gen-mt> -Dproto=${proto} -Doutput=${output} -Dstem=${stem}
              "-Droots=$<TARGET_PROPERTY:${name},MT_PROTO_ROOTS>"
              "-Dwell_known=$<TARGET_PROPERTY:MicroThread::protobuf,INTERFACE_INCLUDE_DIRECTORIES>" -P ${script}
      DEPENDS ${proto} ${script} MicroThread::protoc-gen-mt ${protoc}
      DEPFILE ${stem}.d
      COMMENT "Generating C++ from ${proto}"
      VERBATIM)
    target_sources(${name} PRIVATE ${stem}.pb.cc)
    set_source_files_properties(${stem}.pb.cc PROPERTIES COMPILE_OPTIONS -w SKIP_UNITY_BUILD_INCLUSION ON)
  endforeach()

  add_custom_target(${name}_generated DEPENDS ${headers})
  add_dependencies(${name} ${name}_generated)
  if(TARGET mt_generated_headers)
    add_dependencies(mt_generated_headers ${name}_generated)
  endif()
  foreach(other IN LISTS arg_DEPENDS)
    if(NOT TARGET ${other})
      message(FATAL_ERROR "mt_add_proto_library(${name}): add ${other} first, as DEPENDS names it")
    endif()
    get_property(other_roots TARGET ${other} PROPERTY MT_PROTO_ROOTS)
    list(APPEND roots ${other_roots})
    target_link_libraries(${name} PUBLIC ${other})
  endforeach()
  list(REMOVE_DUPLICATES roots)
  set_property(TARGET ${name} PROPERTY MT_PROTO_ROOTS ${roots})
endfunction()
