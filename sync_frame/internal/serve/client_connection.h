#pragma once

#include <micro_thread/net/stream.h>
#include <sync_frame/internal/serve/dispatcher_task.h>
#include <sync_frame/internal/serve/passed_connection.h>

namespace mt::detail::frame {

class ClientConnection;

/// What becomes of a worker's connections when it ends.
enum class Ending : std::uint8_t { close, hand_over };

/// Keeps a worker's connections.
class ConnectionOwner {
 public:
  /// The connection is closed, or is now in `moved`.
  virtual void on_gone(ClientConnection& connection, std::optional<PassedConnection> moved) = 0;
  /// Its client has begun with HTTP/2's preface, which is in `input`. `on_gone` follows.
  virtual void switch_to_http2(const Binding& binding, Stream stream, std::string_view input) = 0;

 protected:
  ConnectionOwner() = default;
  ~ConnectionOwner() = default;
};

/// A client's connection, as its owner sees it. It has no micro-thread.
class ClientConnection : public DispatcherTask, public Hook<ConnectionOwner> {
 public:
  using DispatcherTask::DispatcherTask;

  /// Ends once its requests are answered.
  virtual void drain(Ending ending) = 0;
  /// Applies the timeouts. None is early, and each is late by at most three calls.
  virtual void check_time(TimePoint time) = 0;
  /// Whether only its open requests keep it, as the client has closed its end.
  [[nodiscard]] virtual bool is_deserted() const noexcept { return false; }

  bool has_place = true;  ///< The owner's: whether it counts against `limits.connections`.
};

/// The bytes in one of the kernel's queues for `stream`: SIOCINQ or SIOCOUTQ.
[[nodiscard]] int queued(const Stream& stream, unsigned long queue) noexcept;

/// Whether a reset could no longer cost the client any of what was sent.
[[nodiscard]] bool is_delivered(const Stream& stream) noexcept;

}  // namespace mt::detail::frame
