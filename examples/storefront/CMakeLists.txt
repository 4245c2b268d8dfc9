mt_add_proto_library(storefront_protos PROTOS prices.proto)

add_library(storefront_service STATIC storefront.cpp)
mt_own_target(storefront_service)
target_link_libraries(storefront_service PUBLIC storefront_protos MicroThread::postgres MicroThread::redis
                      nlohmann_json::nlohmann_json)

mt_add_program(storefront main.cpp)
target_link_libraries(storefront PRIVATE storefront_service)

mt_add_program(storefront_stand_ins stand_ins.cpp)
target_link_libraries(storefront_stand_ins PRIVATE storefront_protos)

if(NOT MT_OPTIMISE_EXAMPLES)
  mt_build_quickly(storefront_protos)
  mt_build_program_quickly(storefront_service storefront.cpp)
  mt_build_program_quickly(storefront main.cpp)
  mt_build_program_quickly(storefront_stand_ins stand_ins.cpp)
endif()
