#include <rpc/floor/client.h>
#include <rpc/floor/roles.h>

#include <map>

namespace bench {
namespace {

// As in examples/gateway.cpp.
constexpr std::array<std::string_view, 8> names{"Ada",    "Alan",  "Barbara", "Dennis",
                                                "Edsger", "Grace", "Ken",     "Leslie"};
constexpr std::size_t calls_a_request = names.size();

/// The load waits for a reply before it asks again, so one read an edge drains a socket, and sends fit.
class Gateway final : Client {
 public:
  Gateway(std::uint16_t backend_port, Epoll& epoll) : Client(backend_port, epoll), epoll_(epoll) {}

  [[noreturn]] void serve() {
    checked(listen(listener_.get(), SOMAXCONN), "listen");
    epoll_.watch(listener_, nullptr);
    while (true) {
      for (const epoll_event& event : epoll_.wait(-1)) {
        if (event.data.ptr == static_cast<Connection*>(this)) {
          require(receive(), "the backend's connection broke");
        } else if (auto* visitor = static_cast<Visitor*>(event.data.ptr)) {
          read(*visitor);
        } else {
          accept_all();
        }
      }
      require(flush(), "the backend's connection broke");
    }
  }

 private:
  struct Visitor {
    Descriptor socket;
    std::string input{};
    std::array<std::string, calls_a_request> greetings{};
    std::size_t open_calls = 0;
  };

  void accept_all() {
    for (int fd = 0; (fd = accept(listener_.get(), nullptr, nullptr)) >= 0 || errno != EAGAIN;) {
      Visitor& visitor = visitors_.emplace(fd, Visitor{Descriptor(checked(fd, "accept"))}).first->second;
      epoll_.watch(visitor.socket, &visitor);
    }
  }

  void read(Visitor& visitor) {
    const int socket = visitor.socket.get();
    const ssize_t size = recv(socket, space_.data(), space_.size(), MSG_DONTWAIT);
    if (size <= 0) {
      if ((size == 0 || errno != EAGAIN) && visitor.open_calls == 0) visitors_.erase(socket);
      return;
    }
    if (!visitor.input.append(space_.data(), static_cast<std::size_t>(size)).ends_with("\r\n\r\n")) return;
    require(visitor.input.starts_with("GET /hello ") && visitor.open_calls == 0, "an unexpected request");
    visitor.input.clear();
    visitor.open_calls = calls_a_request;
    for (std::size_t call = 0; call < calls_a_request; ++call)
      say_hello(names[call], (static_cast<std::size_t>(socket) * calls_a_request) + call);
  }

  void on_success(Stream& stream) override {
    Visitor& visitor = visitors_.at(static_cast<int>(stream.tag / calls_a_request));
    const std::size_t call = stream.tag % calls_a_request;
    check_greeting(visitor.greetings[call].assign(greeting_of(stream)), names[call]);
    if (--visitor.open_calls != 0) return;
    body_.clear();
    for (const std::string& line : visitor.greetings) body_.append(line).push_back('\n');
    reply_.assign("HTTP/1.1 200 OK\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: ");
    reply_.append(std::to_string(body_.size())).append("\r\n\r\n").append(body_);
    send(visitor.socket.get(), reply_.data(), reply_.size(), MSG_NOSIGNAL);  // The load checks what arrives.
  }

  Epoll& epoll_;
  Descriptor listener_ = bind_to_free_port(SOCK_STREAM | SOCK_NONBLOCK);
  std::map<int, Visitor> visitors_;
  std::array<char, 4096> space_{};
  std::string body_;
  std::string reply_;
};

}  // namespace

void serve_gateway(std::uint16_t backend_port) {
  Epoll epoll;
  Gateway(backend_port, epoll).serve();
}

}  // namespace bench
