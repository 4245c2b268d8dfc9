#include "support/peers.h"

#include <unistd.h>

#include <array>

mt::Endpoint any_port() { return mt::Endpoint::parse("127.0.0.1:0").value(); }

mt::Endpoint abstract_address() {
  static int count = 0;
  return mt::Endpoint::parse(fmt::format("unix:@mt-test-{}-{}", ::getpid(), ++count)).value();
}

bool has_ipv6_loopback() { return mt::listen(mt::Endpoint::parse("[::1]:0").value()).has_value(); }

ClosedPort::ClosedPort() : socket_(mt::Stream::adopt(::socket(AF_INET, SOCK_STREAM, 0)).value()) {
  EXPECT_EQ(::bind(socket_.fd(), any_port().data(), any_port().size()), 0);
}

DeafListener::DeafListener() : listener(mt::listen(any_port(), {.backlog = 0}).value()) {
  while (auto stream = mt::connect(listener.local(), fillers.empty() ? 10s : 20ms))
    fillers.push_back(std::move(*stream));
}

StreamPair::StreamPair(const mt::Endpoint& address) {
  mt::Listener listener = mt::listen(address).value();
  near = mt::connect(listener.local()).value();
  far = listener.accept().value();
}

void reset(mt::Stream& stream) {
  const linger at_once{1, 0};
  ::setsockopt(stream.fd(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  stream.close();
}

std::string read_text(mt::Stream& stream, mt::Deadline deadline) {
  std::array<char, 4096> bytes{};
  const mt::Result<std::size_t> size = stream.read_some(bytes, deadline);
  return size ? std::string(bytes.data(), *size) : size.error().message();
}

const std::string& flood() {
  static const std::string bytes(std::size_t{48} << 20U, 'x');
  return bytes;
}

LineServer::LineServer(Script script, const mt::Endpoint& address)
    : script_(std::move(script)), listener_(mt::listen(address).value()) {
  const mt::Shield outside_the_tests_deadline;
  tasks_
      .spawn([this] {
        while (auto accepted = listener_.accept()) {
          ++connections;
          tasks_.spawn([this, stream = std::move(*accepted)]() mutable { serve(stream); }).value();
        }
      })
      .value();
}

void LineServer::serve(mt::Stream& stream) {
  ++open;
  mt::FrameReader reader(stream, mt::framing::line());
  while (const auto line = reader.next()) {
    lines.emplace_back(*line);
    script_(stream, *line);
  }
  --open;
}

DatagramServer::DatagramServer(Script script, const mt::Endpoint& address)
    : socket_(mt::bind_datagram(address).value()), task_(start([this, script = std::move(script)] {
        std::vector<char> bytes(65536);
        while (const auto datagram = socket_.receive(bytes)) {
          senders.push_back(datagram->from);
          script(socket_, datagram->from, {bytes.data(), datagram->size});
        }
      })) {}
