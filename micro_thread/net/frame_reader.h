#pragma once

#include <micro_thread/net/detail/frame_buffer.h>
#include <micro_thread/net/stream.h>

namespace mt {

/// Cuts what a stream delivers into frames. The stream must outlive it, and have no other reader.
class FrameReader {
 public:
  FrameReader(Stream& stream, Framing framing) noexcept : stream_(stream), framing_(std::move(framing)) {}
  FrameReader(const FrameReader&) = delete;
  FrameReader& operator=(const FrameReader&) = delete;

  /// The next whole frame, valid until the next call. At the end it fails with `Errc::end_of_stream`.
  /// A timeout loses nothing: call again to go on. A malformed or oversized frame fails every later call.
  [[nodiscard]] Result<std::string_view> next(Deadline deadline = {}) &;

  /// What has been read but not yet returned. After `end_of_stream`, this is the unfinished frame.
  [[nodiscard]] std::string_view pending() const noexcept { return buffer_.pending(); }

 private:
  Stream& stream_;
  Framing framing_;
  detail::FrameBuffer buffer_;
};

}  // namespace mt
