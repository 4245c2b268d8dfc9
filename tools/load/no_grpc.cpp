#include <load/grpc.h>

namespace load {
namespace {

constexpr const char* lacks_grpc =
    "--protocol grpc: this mt-load was built without gRPC, which needs nghttp2, protobuf and MT_BUILD_GRPC";

}  // namespace

void prepare_grpc(Plan& /*plan*/) { throw std::invalid_argument(lacks_grpc); }

std::unique_ptr<Connection> make_grpc_connection(Dispatcher& /*dispatcher*/) {
  throw std::invalid_argument(lacks_grpc);
}

}  // namespace load
