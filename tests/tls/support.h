#pragma once

// TLS peers on loopback, served by the test's own scheduler.

#include <micro_thread/tls/client.h>
#include <micro_thread/tls/server.h>

#include "support/peers.h"
#include "tls/certificates.h"

#define EXPECT_TLS_FAILS(result, code) EXPECT_TRUE(fails_for_tls(result, code))

template <class T>
testing::AssertionResult fails_for_tls(const mt::Result<T>& result, mt::tls::Code code) {
  if (!result && result.error().code() == code) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the outcome is: " << outcome(result);
}

/// An authority, and what it has issued to a server and to a client.
struct Pki {
  [[nodiscard]] mt::tls::Client client() const {
    return mt::tls::Client::create({.ca = authority.file()}).value();
  }
  [[nodiscard]] mt::tls::Client client_as(const Certificate& own) const {
    return mt::tls::Client::create({.ca = authority.file(), .certificate = own.file(), .key = own.key_file()})
        .value();
  }
  [[nodiscard]] mt::tls::Server server() const { return server_as(leaf); }
  [[nodiscard]] mt::tls::Server mutual_server() const { return server_as(leaf, authority.file()); }
  [[nodiscard]] static mt::tls::Server server_as(const Certificate& own, const std::string& client_ca = {}) {
    return mt::tls::Server::create({.certificate = own.file(), .key = own.key_file(), .client_ca = client_ca})
        .value();
  }

  Certificate authority = Certificate::authority();
  Certificate leaf = authority.issue();
  Certificate billing = authority.issue({.common_name = "billing", .names = "URI:spiffe://shop/billing"});
};

/// Two ends that have tried to shake hands. The client's is `near`.
struct TlsPair : StreamPair {
  TlsPair(const mt::TlsConnector& client, const mt::tls::Server& server, std::string_view host = "localhost",
          const mt::Endpoint& address = any_port())
      : StreamPair(address) {
    auto accepting = start([&] { return server.handshake(far, 10s); });
    connected = client.handshake(near, host, 10s);
    if (!connected) ::shutdown(near.fd(), SHUT_WR);
    accepted = accepting.join();
  }
  explicit TlsPair(const Pki& pki = {}) : TlsPair(pki.client(), pki.server()) {
    connected.value();
    accepted.value();
  }

  mt::Result<void> connected;
  mt::Result<void> accepted;
};

/// Closes TCP with no close_notify.
inline void cut(mt::Stream& stream) { ::close(stream.release()); }

/// Sends beneath TLS.
inline void send_raw(const mt::Stream& stream, std::string_view bytes) {
  EXPECT_EQ(::send(stream.fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
}

inline bool has_unread_input(int fd) {
  char byte = 0;
  return ::recv(fd, &byte, 1, MSG_DONTWAIT | MSG_PEEK) == 1;
}

/// On loopback a write of so much ends with no reader, and leaves some in the writer's kernel.
inline constexpr std::size_t more_than_a_peer_takes_unread = 300'000;

/// Bytes that repeat with no short period.
inline std::string pattern(std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t at = 0; at < size; ++at) bytes[at] = static_cast<char>(at % 251 + at / 65536);
  return bytes;
}

/// Up to the end or a failure, which goes into `end`.
inline std::string read_to_end(mt::Stream& stream, std::error_code* end = nullptr,
                               std::size_t at_a_time = 70'000) {
  std::string all;
  std::string room(at_a_time, '\0');
  mt::Result<std::size_t> size;
  while ((size = stream.read_some(room, 30s)) && *size != 0) all.append(room, 0, *size);
  if (end != nullptr) *end = size ? std::error_code() : size.error().code();
  if (end == nullptr) {
    EXPECT_OK(size);
  }
  return all;
}

/// A LineServer behind TLS.
class TlsLineServer {
 public:
  explicit TlsLineServer(mt::tls::Server its_tls, LineServer::Script script = LineServer::echo)
      : tls(std::move(its_tls)), script_(std::move(script)), listener_(mt::listen(any_port()).value()) {
    const auto accept = [this] {
      while (mt::Result<mt::Stream> stream = listener_.accept())
        tasks_.spawn([this, stream = std::move(*stream)]() mutable { serve(stream); }).value();
    };
    tasks_.spawn(accept).value();
  }

  [[nodiscard]] mt::Endpoint address() const { return listener_.local(); }

  mt::tls::Server tls;
  int connections = 0;
  std::vector<mt::TlsInfo> clients;
  std::vector<mt::Stream*> open;
  std::vector<std::string> lines;

 private:
  void serve(mt::Stream& stream) {
    ++connections;
    if (!mt::tls::Server(tls).handshake(stream, 10s)) return;
    clients.push_back(*stream.tls());
    open.push_back(&stream);
    mt::FrameReader reader(stream, mt::framing::line());
    while (const mt::Result<std::string_view> line = reader.next()) {
      lines.emplace_back(*line);
      script_(stream, *line);
    }
    std::erase(open, &stream);
  }

  LineServer::Script script_;
  mt::Listener listener_;
  mt::TaskSet tasks_;
};

inline mt::Result<mt::Buffer> call_over(const mt::TlsConnector& client, const mt::Endpoint& server,
                                        std::string_view line = "hello\n",
                                        std::string_view host = "localhost") {
  return mt::tcp_sendrcv(server, line, mt::framing::line(), 10s, {.tls = &client, .host = host});
}
