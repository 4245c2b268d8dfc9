#include <micro_thread/grpc/server_call.h>

#include <micro_thread/sync/local.h>

namespace mt {
namespace {

// A child that was spawned into an older group may outlive the call, and then finds this null.
constinit Local<grpc::ServerCall*> current_call(Inherit::yes);

}  // namespace

grpc::ServerCall& grpc::this_call() {
  ServerCall* const* call = current_call.get();
  if (call != nullptr && *call != nullptr) return **call;
  throw BadResult(Error(Errc::not_found, "find the gRPC call").with_reason("the caller handles none"));
}

detail::grpc::CallScope::CallScope(mt::grpc::ServerCall& call) : slot_(current_call.set(&call)) {}

detail::grpc::CallScope::~CallScope() {
  slot_ = nullptr;
  current_call.reset();
}

}  // namespace mt
