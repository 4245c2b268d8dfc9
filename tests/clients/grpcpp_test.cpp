// grpc++ keeps state for each thread across its waits, and parks on futexes of its own. So it cannot run
// under the hooks, and the manual sends it through `mt::offload`.

#ifdef HAVE_GRPCPP

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include "overlap.h"

namespace servers {
namespace {

grpc::StatusCode say_hello(grpc::GenericStub& stub) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + patience);
  context.set_wait_for_ready(true);
  const grpc::Slice name(
      std::string("\x0a\x03"
                  "Ann"));
  grpc::CompletionQueue queue;
  const auto call = stub.PrepareUnaryCall(&context, "/helloworld.Greeter/SayHello", {&name, 1}, &queue);
  call->StartCall();
  grpc::ByteBuffer reply;
  grpc::Status status;
  call->Finish(&reply, &status, nullptr);
  void* tag = nullptr;
  bool is_ok = false;
  return queue.Next(&tag, &is_ok) && is_ok ? status.error_code() : grpc::StatusCode::UNKNOWN;
}

TEST(Grpcpp, TwentyBlockingCallsFinishThroughOffload) {
  const ReservedPort port;
  const ChildProcess greeter(
      {std::string(EXAMPLES_DIR) + "/greeter", "--listen", port.address().to_string(), "--workers", "1"});
  grpc::ChannelArguments direct;
  direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  grpc::GenericStub stub(grpc::CreateCustomChannel("ipv4:" + port.address().to_string(),
                                                   grpc::InsecureChannelCredentials(), direct));
  mt::run([&] {
    const auto call = [&](std::size_t) {
      EXPECT_EQ(mt::offload([&] { return say_hello(stub); }).value(), grpc::StatusCode::OK);
    };
    EXPECT_EQ(most_at_once(20, call), 20);
  });
}

}  // namespace
}  // namespace servers

#endif
