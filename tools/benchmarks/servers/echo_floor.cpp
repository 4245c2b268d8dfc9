// The floor of the echo scenario: edge-triggered epoll and batched calls, with no micro-threads or timers.
// It serves a free loopback port until its parent ends.

#include <common/batch.h>
#include <common/check.h>
#include <common/program.h>
#include <servers/frames.h>

#include <iostream>
#include <map>

namespace bench {
namespace {

/// The load waits for a reply before it sends again, so one read an edge drains a socket and sends always
/// fit.
class Floor {
 public:
  [[noreturn]] void serve() {
    if (!batch_.uses_io_uring()) std::cerr << "floor: no io_uring, so it makes plain calls\n";
    checked(listen(listener_.get(), SOMAXCONN), "listen");
    epoll_.watch(listener_, nullptr);
    while (true) {
      for (const epoll_event& event : epoll_.wait(-1)) {
        if (auto* client = static_cast<Client*>(event.data.ptr)) {
          batch_.recv(client->socket, client->input.room(), client);
        } else {
          accept_all();
        }
      }
      for (const Batch::Call& received : batch_.flush()) answer(received);
      for (const Batch::Call& sent : batch_.flush()) {
        require(std::cmp_equal(sent.result, sent.size), "a reply was not sent whole");
        static_cast<Client*>(sent.tag)->input.consume(sent.size);
      }
    }
  }

 private:
  struct Client {
    Descriptor socket;
    FrameSpace input{};
  };

  void accept_all() {
    for (int fd = 0; (fd = accept(listener_.get(), nullptr, nullptr)) >= 0 || errno != EAGAIN;) {
      Client& client = clients_.emplace(fd, Client{Descriptor(checked(fd, "accept"))}).first->second;
      epoll_.watch(client.socket, &client);
    }
  }

  void answer(const Batch::Call& received) {
    auto* client = static_cast<Client*>(received.tag);
    if (received.result > 0) {
      const std::span<char> frames = client->input.commit(static_cast<std::size_t>(received.result));
      if (!frames.empty()) batch_.send(client->socket, frames, client);
    } else if (received.result != -EAGAIN) {
      clients_.erase(received.fd);
    }
  }

  Descriptor listener_ = bind_to_free_port(SOCK_STREAM | SOCK_NONBLOCK);
  Epoll epoll_;
  Batch batch_;
  std::map<int, Client> clients_;
};

}  // namespace
}  // namespace bench

int main(int /*argc*/, char** argv) try {
  bench::prepare_process();
  bench::Floor().serve();
} catch (const std::exception& error) {
  std::cerr << argv[0] << ": " << error.what() << '\n';
  return 1;
}
