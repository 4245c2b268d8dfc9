#pragma once

#include <micro_thread/base/buffer.h>
#include <micro_thread/net/frame_reader.h>

namespace mt {

/// A new connection, as `Codec::handshake` has it before any call does. Frames pass as they are: no id or
/// timeout is written into them, and `check_reply` does not see them.
class Handshake {
 public:
  /// `stream` and `host` must outlive it.
  Handshake(Stream& stream, const Framing& framing, std::string_view host = {})
      : stream_(stream), reader_(stream, framing), host_(host) {}

  /// Sends `request`, and returns the next frame.
  [[nodiscard]] Result<Buffer> call(std::string_view request);
  /// Sends `bytes`, and waits for no reply.
  [[nodiscard]] Result<void> send(std::string_view bytes) { return stream_.write_all(bytes); }
  /// The next frame, such as a server's greeting.
  [[nodiscard]] Result<Buffer> receive();

  /// The name that was looked up, without the port. Empty for a literal address, or one from a resolver.
  [[nodiscard]] std::string_view host() const noexcept { return host_; }
  /// What the peer has sent past the last frame that was received.
  [[nodiscard]] std::string_view unread() const noexcept { return reader_.pending(); }

 private:
  Stream& stream_;
  FrameReader reader_;
  std::string_view host_;
};

}  // namespace mt
