// Parses flags, logs and serves a request, so that it needs everything the server frame links.

#include <sync_frame/sync_frame.h>

int main() {
  mt::App app({"--listen", "127.0.0.1:0", "--workers", "1"});
  app.serve_tcp(mt::framing::line(), [](mt::Request& request) { return request.bytes(); });
  app.start();
  return mt::run([&] {
    const auto reply = mt::tcp_sendrcv(app.address(), "hello from a server\n", mt::framing::line(),
                                       std::chrono::seconds(30));
    fmt::print("{}", reply.value().view());
  });
}
