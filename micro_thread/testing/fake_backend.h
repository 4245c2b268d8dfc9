#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/net/endpoint.h>
#include <micro_thread/net/framing.h>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace mt::test {

/// What a FakeBackend does with one request. `{}` answers it at once.
struct Step {
  /// Waits first. On a connection, later requests wait too, unless it is `overtaken`.
  Duration delay{};
  /// Lets later replies on its connection pass this one.
  bool overtaken = false;
  /// How often the reply is sent: 0 drops it, and 2 duplicates it.
  unsigned copies = 1;
  /// TCP only: sends a byte at a time, this far apart.
  std::optional<Duration> dribble{};
  /// TCP only: resets the connection after what `copies` says.
  bool reset = false;
};

/// Answers late.
[[nodiscard]] inline Step delay(Duration span) noexcept { return {.delay = span}; }
/// Never answers.
[[nodiscard]] inline Step drop() noexcept { return {.copies = 0}; }
/// Answers twice.
[[nodiscard]] inline Step duplicate() noexcept { return {.copies = 2}; }
/// Answers a byte at a time. TCP only.
[[nodiscard]] inline Step dribble(Duration gap) noexcept { return {.dribble = gap}; }
/// Resets the connection in place of an answer. TCP only.
[[nodiscard]] inline Step reset() noexcept { return {.copies = 0, .reset = true}; }

/// A scripted server on loopback, served by the scheduler that made it, and so on its virtual time. Its
/// requests take the script's steps in the order of their arrival. After the last, it answers at once.
class FakeBackend {
 public:
  /// Gives the whole reply to a whole request, and may wait. An exception ends the process. Null echoes.
  using Responder = std::function<std::string(std::string_view request)>;

  /// Starts a TCP server. Throws BadResult outside a scheduler.
  [[nodiscard]] static FakeBackend tcp(Framing framing, std::vector<Step> script = {},
                                       Responder respond = {});
  /// Starts a UDP server. Throws BadResult outside a scheduler, and for a step that only TCP has.
  [[nodiscard]] static FakeBackend udp(std::vector<Step> script = {}, Responder respond = {});

  FakeBackend(FakeBackend&& other) noexcept;
  FakeBackend& operator=(FakeBackend&& other) noexcept;
  /// Closes its sockets, and waits for its micro-threads.
  ~FakeBackend();

  /// Where it listens.
  [[nodiscard]] const Endpoint& address() const noexcept;
  /// The requests so far, in order.
  [[nodiscard]] const std::vector<std::string>& requests() const noexcept;

 private:
  class Server;
  explicit FakeBackend(std::unique_ptr<Server> server) noexcept;

  std::unique_ptr<Server> server_;
};

}  // namespace mt::test
