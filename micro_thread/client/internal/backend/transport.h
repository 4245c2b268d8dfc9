#pragma once

#include <micro_thread/client/codec.h>
#include <micro_thread/client/internal/policy/replica.h>

#include <memory>

namespace mt::detail {

/// One open socket, as frames in and out. It belongs to the micro-thread that opened it, and wakes that one
/// whenever there may be a frame, a failure or more room. Others may write.
class Transport {
 public:
  /// Connects, and runs the codec's handshake. `target` is a copy, as discovery may change it meanwhile.
  [[nodiscard]] static Result<std::unique_ptr<Transport>> open_stream(Target target, const Codec& codec,
                                                                      const BackendOptions& options);
  /// For a stream that is ready for calls. `input` is what was read from it earlier, and `framing` must
  /// outlive it.
  [[nodiscard]] static Result<std::unique_ptr<Transport>> adopt_stream(Stream stream, const Framing& framing,
                                                                       TlsConnector opened_with,
                                                                       std::string_view input = {});
  [[nodiscard]] static Result<std::unique_ptr<Transport>> open_datagrams(const Endpoint& peer);

  /// What fits in a UDP datagram over IPv4.
  static constexpr std::size_t largest_datagram = 65507;

  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  /// It leaves at the end of the round, with the others.
  virtual void write(std::string_view frame) = 0;
  [[nodiscard]] virtual std::size_t unsent() const noexcept = 0;
  /// Whether the loop has seen it fail, though `next` may not have said so yet.
  [[nodiscard]] virtual bool has_failed() const noexcept = 0;

  /// Whether the peer is going away, and wants further requests on another connection.
  [[nodiscard]] virtual bool was_asked_to_leave() const noexcept { return false; }

  /// The next frame, valid until the next call. If it is empty, park until woken or until `wake_by`.
  [[nodiscard]] virtual Result<std::string_view> next() = 0;
  /// What a stream has brought that `next` has not given out.
  [[nodiscard]] virtual std::string_view unread() const noexcept { return {}; }
  [[nodiscard]] virtual TimePoint wake_by() const noexcept { return TimePoint::max(); }

  /// Whether the owner wants to hear of room.
  bool wants_room = false;
  /// What it was opened with.
  TlsConnector tls;
};

}  // namespace mt::detail
