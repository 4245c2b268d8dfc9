# gRPC and HTTP/2 against other people's programs. It borrows from tests/operations and tests/tls.
find_path(MT_GRPC_PROTO_DIR grpc/testing/test.proto PATH_SUFFIXES share/grpc-proto PATHS /usr /usr/local
          DOC "The folder of grpc-proto's files")
if(NOT MT_GRPC_PROTO_DIR)
  set(cause "grpc-proto was not found, so gRPC's interop tests are not built")
  message(STATUS ${cause})
  add_test(NAME grpc_interop COMMAND sh -c "echo \"${cause}\"; test \"$CI\" = true || exit 77; exit 1")
  set_tests_properties(grpc_interop PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()

# The first Python on the PATH need not be the one that has the system's packages.
function(mt_has_grpcio result python)
  execute_process(COMMAND ${python} -c "import grpc, google.protobuf" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(MT_GRPCIO_PYTHON python3 HINTS /usr/bin VALIDATOR mt_has_grpcio DOC "A Python that has grpcio")

set(protos empty.proto messages.proto test.proto)
list(TRANSFORM protos PREPEND ${MT_GRPC_PROTO_DIR}/grpc/testing/)
mt_add_proto_library(interop_protos PROTOS ${protos} etcd.proto IMPORT_DIRS ${MT_GRPC_PROTO_DIR})
mt_build_quickly(interop_protos)

set(stock ${CMAKE_CURRENT_SOURCE_DIR}/stock)
set(descriptors ${CMAKE_CURRENT_BINARY_DIR}/descriptors.pb)
add_custom_command(OUTPUT ${descriptors}
                   COMMAND protobuf::protoc -I${MT_GRPC_PROTO_DIR} -I${stock} --include_imports -o${descriptors}
                           grpc/testing/test.proto rich_status.proto
                   DEPENDS ${protos} stock/rich_status.proto VERBATIM)

mt_add_program(interop_server programs/interop_server.cpp)
target_link_libraries(interop_server PRIVATE interop_protos MicroThread::sync_frame)
mt_build_quickly(interop_server)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
mt_add_program(grpc_interop_tests ${sources} ${PROJECT_SOURCE_DIR}/tests/operations/deployment.cpp ${descriptors})
target_link_libraries(grpc_interop_tests PRIVATE interop_protos server_support test_certificates MicroThread::tls)
mt_build_as_tests(grpc_interop_tests)
target_compile_definitions(grpc_interop_tests PRIVATE
  DESCRIPTORS="${descriptors}"
  GRPCIO_PYTHON="${MT_GRPCIO_PYTHON}"
  INTEROP_SERVER="$<TARGET_FILE:interop_server>"
  MT_LOAD="$<TARGET_FILE:mt-load>"
  STOCK_DIR="${stock}")
add_dependencies(grpc_interop_tests interop_server chat_client chat_server gateway greeter)

# The cases of a suite share their servers and their Python, so CTest runs all those of a route as one test.
foreach(suite OurClientCase StockClientCase)
  foreach(route plaintext tls nginx)
    set(name grpc_interop.${suite}.${route})
    add_test(NAME ${name} COMMAND grpc_interop_tests --gtest_filter=Route/${suite}.*/${route})
    set_tests_properties(${name} PROPERTIES TIMEOUT 120 SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]"
                                            FAIL_REGULAR_EXPRESSION "Running 0 tests")
  endforeach()
endforeach()
gtest_discover_tests(grpc_interop_tests TEST_PREFIX grpc_interop. TEST_FILTER "-*ClientCase.*" DISCOVERY_MODE PRE_TEST
                     DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 120)
