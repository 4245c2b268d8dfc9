#pragma once

#include <micro_thread/net/frame_reader.h>

#include <deque>

#include "eventually.h"

namespace servers {

inline std::string frame_of(std::string_view body) {
  return std::string(mt::framing::u32_be().encode(body).value().view());
}

/// One connection that carries frames. A failure throws.
class Client {
 public:
  explicit Client(const mt::Endpoint& server) : stream(mt::connect(server, patience).value()) {}

  void write(std::string_view bytes) { stream.write_all(bytes, patience).value(); }
  void send(std::string_view body) { write(frame_of(body)); }
  [[nodiscard]] std::string receive() {
    return std::string(mt::framing::u32_be().body(reader_.next(patience).value()));
  }
  std::string ask(std::string_view body) {
    send(body);
    return receive();
  }
  [[nodiscard]] int ask_number(std::string_view body) { return std::stoi(ask(body)); }

  /// Whether the server ends the connection with no more replies.
  [[nodiscard]] bool gets_closed() {
    const mt::Result<std::string_view> next = reader_.next(patience);
    return next.failed_with(mt::Errc::end_of_stream) || next.failed_with(std::errc::connection_reset);
  }

  mt::Stream stream;

 private:
  mt::FrameReader reader_{stream, mt::framing::u32_be()};
};

/// More connections than fit into the kernel's queue between two workers, each of them served once.
inline std::deque<Client> crowd_at(const mt::Endpoint& server) {
  std::deque<Client> clients;
  for (int i = 0; i < 600; ++i) clients.emplace_back(server).ask("hello");
  return clients;
}

}  // namespace servers
