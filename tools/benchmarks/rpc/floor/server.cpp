#include <bench.pb.h>
#include <common/greeting.h>
#include <rpc/floor/connection.h>
#include <rpc/floor/roles.h>
#include <rpc/work.h>

#include <ctime>
#include <iostream>
#include <map>

namespace bench {
namespace {

enum Route : std::size_t { unknown, say_hello, echo, root };

/// False also for a malformed one.
bool leaves_time(std::string_view timeout) {
  std::uint32_t count = 0;
  const char* unit = std::from_chars(timeout.begin(), timeout.end(), count).ptr;
  return count != 0 && unit + 1 == timeout.end() &&
         std::string_view("HMSmun").find(*unit) != std::string::npos;
}

/// Its bytes stay where they are, and change once a second.
std::string_view http_date() {
  static std::array<char, 30> text{};
  static std::time_t shown = 0;
  if (const std::time_t now = std::time(nullptr); std::exchange(shown, now) != now) {
    std::tm parts{};
    std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&now, &parts));
  }
  return {text.data(), text.size() - 1};
}

class ServerConnection final : public Connection {
 public:
  ServerConnection(Descriptor socket, Epoll& epoll) : Connection(std::move(socket), true, epoll) {}

 private:
  void on_header(Stream& stream, std::string_view name, std::string_view value) override {
    if (name == ":path") {
      if (value == "/helloworld.Greeter/SayHello") stream.tag = say_hello;
      if (value == "/") stream.tag = root;
      if (value == "/helloworld.Mirror/Echo") {
        stream.tag = echo;
        start_reply(stream);
      }
    } else if (name == "content-type") {
      stream.accepted = value.starts_with("application/grpc");
    } else if (name == "grpc-timeout") {
      stream.expired = !leaves_time(value);
    }
  }

  /// An echo is not parsed, as it is only ever a backend, and must cost less than any of its callers.
  void on_data(Stream& stream, std::string_view bytes) override {
    (stream.tag == echo ? stream.output : stream.input).append(bytes);
    if (stream.tag == echo) nghttp2_session_resume_data(session(), stream.id);
  }

  void on_end(Stream& stream) override {
    stream.complete = true;
    switch (stream.tag) {
      case say_hello: greet(stream); break;
      case echo: nghttp2_session_resume_data(session(), stream.id); break;
      case root: answer_get(stream); break;
      default: respond(stream, {header(":status", "404")}, false);
    }
  }

  bool on_sending(Stream& stream, std::size_t size, bool last) override {
    if (stream.tag == echo) consume(stream, size);
    if (!last || stream.tag == root) return false;
    const nghttp2_nv status = header("grpc-status", "0");
    require(nghttp2_submit_trailer(session(), stream.id, &status, 1) == 0, "nghttp2 refused the trailers");
    return true;
  }

  void greet(Stream& stream) {
    std::string_view input = stream.input;
    if (stream.expired || !stream.accepted || !Stream::take(input, person_) || !input.empty()) {
      respond(stream,
              {header(":status", "200"), header("content-type", "application/grpc"),
               header("grpc-status", stream.expired ? "4" : "13")},
              false);
      return;
    }
    greeting_.mutable_message()->assign(hello).append(person_.name());
    stream.write(greeting_);
    start_reply(stream);
  }

  void start_reply(Stream& stream) {
    respond(stream, {header(":status", "200"), header("content-type", "application/grpc")}, true);
  }

  void answer_get(Stream& stream) {
    static const std::string length = std::to_string(greeting.size());
    stream.output = greeting;
    respond(stream,
            {header(":status", "200"), header("content-type", greeting_type),
             header("content-length", length), header("date", http_date())},
            true);
  }

  void respond(Stream& stream, std::initializer_list<nghttp2_nv> headers, bool has_body) {
    const nghttp2_data_provider body = body_of(stream);
    require(nghttp2_submit_response(session(), stream.id, headers.begin(), headers.size(),
                                    has_body ? &body : nullptr) == 0,
            "nghttp2 refused a response");
  }

  helloworld::Person person_;
  helloworld::Greeting greeting_;
};

}  // namespace

void serve_http2() {
  const Descriptor listener = bind_to_free_port(SOCK_STREAM | SOCK_NONBLOCK);
  checked(listen(listener.get(), SOMAXCONN), "listen");
  std::cout << local_port(listener) << '\n' << std::flush;
  Epoll epoll;
  epoll.watch(listener, nullptr);
  std::map<int, ServerConnection> connections;
  while (true) {
    for (const epoll_event& event : epoll.wait(-1)) {
      if (auto* connection = static_cast<Connection*>(event.data.ptr)) {
        if (!connection->receive() || !connection->flush()) connections.erase(connection->fd());
        continue;
      }
      for (int fd = 0; (fd = accept(listener.get(), nullptr, nullptr)) >= 0 || errno != EAGAIN;)
        connections.try_emplace(fd, Descriptor(checked(fd, "accept")), epoll);
    }
  }
}

}  // namespace bench
