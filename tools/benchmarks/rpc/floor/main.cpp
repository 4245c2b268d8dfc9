// The floor of the gRPC and HTTP/2 scenarios, and the backend of those that measure a client: an epoll loop
// with nghttp2 and protobuf alone. It runs as `server`, `gateway PORT`, or SCENARIO WIDTH ITERATIONS PORT.

#include <rpc/floor/roles.h>
#include <rpc/work.h>

#include <csignal>
#include <iostream>

int main(int argc, char** argv) try {
  using namespace bench;
  const std::string_view role = argc > 1 ? argv[1] : "";
  prepare_process();
  std::signal(SIGTERM, [](int) { std::_Exit(0); });
  if (role == "server" && argc == 2) serve_http2();
  if (role == "gateway" && argc == 3) serve_gateway(positive<std::uint16_t>(argv[2]));
  return run_program(
      argc, argv,
      {{"grpc_call", make_calls},
       {"grpc_stream", [](const Work& work) { return stream_messages(work, message_size); }},
       {"grpc_stream_large", [](const Work& work) { return stream_messages(work, large_message_size); }}});
} catch (const std::exception& error) {
  std::cerr << argv[0] << ": " << error.what() << '\n';
  return 1;
}
