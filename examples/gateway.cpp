// An HTTP server in front of a gRPC one. `GET /hello` makes eight calls at once, under one deadline.
//
//   greeter --listen 127.0.0.1:50051 &
//   gateway --listen 127.0.0.1:8080 --backends.greeter.addresses 127.0.0.1:50051 &
//   curl 127.0.0.1:8080/hello

#include <helloworld.mt.h>
#include <sync_frame/sync_frame.h>

namespace {

constexpr std::array<std::string_view, 8> names{"Ada",    "Alan",  "Barbara", "Dennis",
                                                "Edsger", "Grace", "Ken",     "Leslie"};

mt::Result<helloworld::HelloReply> greet(const helloworld::GreeterClient& greeter, std::string_view name) {
  helloworld::HelloRequest request;
  request.set_name(name.data(), name.size());
  auto reply = greeter.SayHello(request);
  if (reply && reply->message() != "Hello " + request.name()) return mt::http::error(502, "a wrong greeting");
  return reply;
}

mt::Result<mt::HttpResponse> greet_all(const helloworld::GreeterClient& greeter) {
  mt::HttpResponse response;
  for (const auto& reply : mt::exec_all_task(names, [&](auto name) { return greet(greeter, name); })) {
    if (!reply) return reply.error();
    response.body.append(reply->message()).push_back('\n');
  }
  return response;
}

}  // namespace

int main(int argc, char** argv) {
  mt::App app(argc, argv);
  const auto greeter = app.client<helloworld::GreeterClient>("greeter");
  app.serve_http({{"GET", "/hello", [=](const mt::HttpRequest&) { return greet_all(*greeter); }}});
  return app.run();
}
