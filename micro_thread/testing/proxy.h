#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/net/endpoint.h>

#include <memory>

namespace mt::test {

/// A piece of network that a test can slow down or cut. Give a client its address in place of the server's.
/// It is served by the scheduler that made it, and so on its virtual time.
class Proxy {
 public:
  /// Starts a proxy for TCP or Unix streams. Throws BadResult outside a scheduler.
  [[nodiscard]] static Proxy tcp(const Endpoint& server);
  /// Starts a proxy for datagrams. Throws BadResult outside a scheduler.
  [[nodiscard]] static Proxy udp(const Endpoint& server);

  Proxy(Proxy&& other) noexcept;
  Proxy& operator=(Proxy&& other) noexcept;
  /// Closes its connections.
  ~Proxy();

  /// Where it listens.
  [[nodiscard]] const Endpoint& address() const noexcept;

  /// From now on, bytes take this long in each direction. They keep their order.
  void delay(Duration one_way) noexcept;
  /// Nothing passes until `heal`, and neither side is told. Streams then go on where they stopped, as TCP
  /// does; datagrams are lost.
  void cut() noexcept;
  /// Undoes `cut`.
  void heal() noexcept;
  /// Closes the open connections, and drops what is on its way. New ones work.
  void disconnect() noexcept;

 private:
  class Relay;
  explicit Proxy(std::unique_ptr<Relay> relay) noexcept;

  std::unique_ptr<Relay> relay_;
};

}  // namespace mt::test
