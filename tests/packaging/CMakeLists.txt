# Each test is a script that uses the library as another project would. common.sh says what they are given.
set(environment
  CMAKE=${CMAKE_COMMAND}
  CXX=${CMAKE_CXX_COMPILER}
  SOURCE_DIR=${PROJECT_SOURCE_DIR}
  BUILD_DIR=${PROJECT_BINARY_DIR}
  WORK_DIR=${CMAKE_CURRENT_BINARY_DIR}/work)

function(add_packaging_test name script)
  cmake_parse_arguments(PARSE_ARGV 2 test "" "" "ARGS;PROPERTIES")
  add_test(NAME packaging.${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${test_ARGS})
  set_tests_properties(packaging.${name} PROPERTIES ENVIRONMENT "${environment}" LABELS packaging TIMEOUT 1800
                       SKIP_RETURN_CODE 77 ${test_PROPERTIES})
endfunction()

function(add_user_tests installation)
  foreach(way find_package pkg_config)
    add_packaging_test(${installation}.${way} use_${way}.sh ARGS ${installation}
                       PROPERTIES FIXTURES_REQUIRED ${installation})
  endforeach()
endfunction()

if(MT_INSTALL AND BUILD_SHARED_LIBS)
  add_packaging_test(shared.install install_shared.sh ARGS ${PROJECT_BINARY_DIR}
                     PROPERTIES FIXTURES_SETUP shared)
  add_user_tests(shared)
  add_packaging_test(debian_package debian_package.sh)
  if(MT_BUILD_SYNC_FRAME)
    add_packaging_test(mistakes_are_named mistakes.sh ARGS shared PROPERTIES FIXTURES_REQUIRED shared)
  endif()
  if(MT_GRPC)
    add_packaging_test(proto_library proto_library.sh ARGS shared PROPERTIES FIXTURES_REQUIRED shared)
  endif()
endif()

add_packaging_test(static.install_without_tests install_static.sh PROPERTIES FIXTURES_SETUP static)
add_user_tests(static)
add_packaging_test(fetch_content_without_liburing use_fetch_content.sh)
add_packaging_test(headers_compile_alone headers_alone.sh ARGS static PROPERTIES FIXTURES_REQUIRED static)

# These reuse the objects of others, so they wait for them. Where one is missing, they compile it.
set_tests_properties(packaging.static.find_package PROPERTIES DEPENDS packaging.shared.find_package)
set_tests_properties(packaging.static.pkg_config PROPERTIES DEPENDS packaging.shared.pkg_config)
set_tests_properties(packaging.fetch_content_without_liburing PROPERTIES
                     DEPENDS "packaging.static.install_without_tests;packaging.shared.find_package")

if(MT_GRPC AND MT_BUILD_SYNC_FRAME)  # For tools/lint, which reads consumer/rpc.cpp.
  mt_add_proto_library(consumer_protos PROTOS consumer/protos/clock.proto)
  add_library(consumer_rpc OBJECT consumer/rpc.cpp)
  target_link_libraries(consumer_rpc PRIVATE consumer_protos)
  mt_own_target(consumer_rpc)
  set_target_properties(consumer_protos consumer_rpc PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(MT_BUILD_SYNC_FRAME)
  add_packaging_test(build_without_tls build_without_tls.sh PROPERTIES DEPENDS packaging.static.install_without_tests)
  add_packaging_test(build_without_grpc build_without_grpc.sh PROPERTIES DEPENDS packaging.static.install_without_tests)
endif()
