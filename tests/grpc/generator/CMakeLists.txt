mt_add_proto_library(unit_protos IMPORT_DIRS protos/base
                     PROTOS protos/base/units/money.proto protos/base/units/all-units.v1.proto)
mt_add_proto_library(awkward_protos PROTOS protos/awkward.proto protos/bare.proto DEPENDS unit_protos)
mt_build_quickly(unit_protos)
mt_build_quickly(awkward_protos)

mt_add_layer_tests(grpc_generator FOLDER .)
target_link_libraries(grpc_generator_tests PRIVATE awkward_protos test_protos)
target_sources(grpc_generator_tests PRIVATE ${PROJECT_SOURCE_DIR}/tools/protoc_plugin/comments.cpp)
target_include_directories(grpc_generator_tests PRIVATE ${PROJECT_SOURCE_DIR}/tools)
