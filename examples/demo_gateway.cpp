// One HTTP request fans out to four gRPC calls under one deadline. One is too slow, and only that call fails.
// The gateway, the gRPC server and the HTTP client are all in this program, on loopback.

#include <fmt/chrono.h>
#include <helloworld.mt.h>
#include <micro_thread/http/client.h>
#include <sync_frame/sync_frame.h>

using namespace std::chrono_literals;

namespace {

struct Greeter : helloworld::GreeterService {
  mt::Result<helloworld::HelloReply> SayHello(const helloworld::HelloRequest& request) const override {
    mt::sleep(request.name() == "Godot" ? 1h : 100ms).value();  // The caller's deadline ends this too.
    helloworld::HelloReply reply;
    reply.set_message("Hello " + request.name());
    return reply;
  }
};

std::string greet(const helloworld::GreeterClient& greeter, const std::string& name) {
  helloworld::HelloRequest request;
  request.set_name(name);
  const auto reply = greeter.SayHello(request);
  return fmt::format("  {:<6} {}\n", name,
                     reply ? reply->message() : mt::grpc::to_string(mt::grpc::code_of(reply.error())));
}

}  // namespace

int main() {
  const std::vector<std::string> flags{"--listen", "127.0.0.1:0", "--workers", "1", "--log.level", "error"};
  mt::App backend(flags);
  backend.serve_grpc(Greeter());
  backend.start();

  mt::App gateway(flags);
  const auto greeter = gateway.client<helloworld::GreeterClient>(
      "greeter", {.backend = {.addresses = {backend.address().to_string()}}});
  const auto greet_all = [=](const mt::HttpRequest& request) {
    const mt::DeadlineScope deadline(500ms);
    const auto greet_one = [&](const std::string& name) { return greet(*greeter, name); };
    mt::HttpResponse response;
    for (const auto& line : mt::exec_all_task(request.query_all("name"), greet_one))
      response.body += line.value();
    return response;
  };
  gateway.serve_http({{"GET", "/hello", greet_all}});
  gateway.start();

  return mt::run([&] {
    const std::string url =
        fmt::format("http://{}/hello?name=Ada&name=Godot&name=Grace&name=Ken", gateway.address());
    fmt::print("GET {}\nIts handler makes a gRPC call for each name, with 500ms for all of them.\n\n", url);
    const mt::TimePoint start = mt::now();
    fmt::print("{}", mt::http::get(url).value().body);
    fmt::print("\nTotal: {}\n", duration_cast<std::chrono::milliseconds>(mt::now() - start));
  });
}
