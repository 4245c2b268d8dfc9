#pragma once

// A mock replica whose every reply the test decides, and short ways to call it.
// On virtual time use Unix sockets, which deliver before the send returns.

#include <sys/socket.h>

#include "backend/text_codec.h"
#include "support/peers.h"

class Peer {
 public:
  enum class Kind { stream, datagram };

  struct Asked {
    std::string frame;
    std::shared_ptr<mt::Stream> stream;
    mt::Endpoint from;
  };

  explicit Peer(const mt::Endpoint& address = abstract_address(), Kind kind = Kind::stream) {
    if (kind == Kind::stream) {
      listener_ = mt::listen(address).value();
      tasks.spawn([this] { accept(); }).value();
    } else {
      socket_ = mt::bind_datagram(address).value();
      tasks.spawn([this] { receive(); }).value();
    }
    address_ = kind == Kind::stream ? listener_.local() : socket_.local();
  }

  [[nodiscard]] const mt::Endpoint& address() const { return address_; }
  [[nodiscard]] std::string name() const { return address_.to_string(); }

  void hold() {
    script = [](std::size_t /*request*/) {};
  }
  void echo() {
    script = [this](std::size_t request) { answer(request); };
  }
  void echo_after(mt::Duration delay) {
    script = [this, delay](std::size_t request) {
      tasks.spawn([this, delay, request] { mt::sleep(delay), answer(request); }).value();
    };
  }
  /// Replies "busy", which `picky` rejects.
  void refuse() {
    script = [this](std::size_t request) { answer(request, "busy"); };
  }

  /// Sends `bytes` to where a request came from, without parking. Requests are numbered from 0.
  void send(std::size_t request, std::string_view bytes) {
    const Asked& to = seen.at(request);
    if (to.stream) {
      (void)::send(to.stream->fd(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    } else {
      (void)::sendto(socket_.fd(), bytes.data(), bytes.size(), MSG_DONTWAIT, to.from.data(), to.from.size());
    }
  }
  void answer(std::size_t request) { send(request, seen.at(request).frame); }
  void answer(std::size_t request, std::string_view body) {
    send(request, text::frame(body, text::id(seen.at(request).frame).value()));
  }
  void hang_up(std::size_t request) { reset(*seen.at(request).stream); }

  [[nodiscard]] bool has_seen(std::size_t count) const {
    return eventually([&] { return seen.size() >= count; });
  }
  [[nodiscard]] std::vector<std::string> bodies() const {
    std::vector<std::string> all;
    for (const Asked& asked : seen) all.push_back(text::body(asked.frame));
    return all;
  }

  std::function<void(std::size_t request)> script = [this](std::size_t request) { answer(request); };
  std::vector<Asked> seen;
  int connections = 0;
  int open = 0;

 private:
  void take(Asked asked) {
    seen.push_back(std::move(asked));
    script(seen.size() - 1);
  }

  void accept() {
    while (auto accepted = listener_.accept()) {
      ++connections;
      ++open;
      tasks.spawn([this, stream = std::make_shared<mt::Stream>(std::move(*accepted))] { read(stream); })
          .value();
    }
  }

  void read(const std::shared_ptr<mt::Stream>& stream) {
    mt::FrameReader reader(*stream, mt::framing::line());
    while (const auto line = reader.next()) {
      take({std::string(*line), stream, {}});
      if (stream->fd() < 0) break;
    }
    stream->close();
    --open;
  }

  void receive() {
    std::vector<char> bytes(65536);
    while (const auto datagram = socket_.receive(bytes))
      take({{bytes.data(), datagram->size}, {}, datagram->from});
  }

  mt::Listener listener_;
  mt::DatagramSocket socket_;
  mt::Endpoint address_;

 public:
  mt::TaskSet tasks;  // Last, so that they end before what they use.
};

inline constexpr mt::CallOptions idempotent{.idempotent = true};

/// `options`, with the peers' addresses.
template <class Peers>
mt::BackendOptions all_of(const Peers& peers, mt::BackendOptions options = {}) {
  for (const Peer& peer : peers) options.addresses.push_back(peer.name());
  return options;
}

inline mt::BackendOptions only(const Peer& peer, mt::BackendOptions options = {}) {
  return all_of(std::span(&peer, 1), std::move(options));
}

inline mt::Codec picky(mt::Codec codec = text::by_id()) {
  codec.check_reply = [](std::string_view /*request*/, std::string_view reply) -> mt::Result<void> {
    if (text::body(reply) == "busy") return mt::Error(Errc::full, "ask the peer");
    return {};
  };
  return codec;
}

/// The reply's body.
inline mt::Result<std::string> ask(const mt::Backend& backend, std::string_view body,
                                   mt::Deadline deadline = 60s, const mt::CallOptions& options = {}) {
  return backend.call(text::frame(body), deadline, options).map(text::body);
}

inline auto start_asking(const mt::Backend& backend, std::string body, mt::Deadline deadline = 60s,
                         mt::CallOptions options = {}) {
  return start([&backend, body = std::move(body), deadline, options] {
    return ask(backend, body, deadline, options);
  });
}

/// Calls whose bodies are "0", "1" and so on.
inline auto start_many(const mt::Backend& backend, int count, mt::Deadline deadline = 60s) {
  std::vector<mt::Task<mt::Result<std::string>>> calls;
  for (const int n : upto(count)) calls.push_back(start_asking(backend, std::to_string(n), deadline));
  return calls;
}

inline std::string said(const mt::Result<std::string>& reply) { return reply ? *reply : outcome(reply); }

inline void expect_own_replies(std::vector<mt::Task<mt::Result<std::string>>>& calls) {
  for (std::size_t n = 0; n < calls.size(); ++n) EXPECT_EQ(said(calls[n].join()), std::to_string(n));
}

/// On virtual time, returns once nothing else can run.
inline void settle() { mt::sleep(1us); }

inline mt::ReplicaStats stats_of(const mt::Backend& backend, const Peer& peer) {
  for (const mt::ReplicaStats& replica : backend.stats().replicas) {
    if (replica.address == peer.address()) return replica;
  }
  throw std::out_of_range("the peer is no replica");
}
