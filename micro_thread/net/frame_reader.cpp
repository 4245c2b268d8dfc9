#include <micro_thread/net/frame_reader.h>

#include <micro_thread/net/internal/socket_ops.h>

namespace mt {

Result<std::string_view> FrameReader::next(Deadline deadline) & {
  if (!stream_.socket_) return detail::fail_fairly(Error(Errc::closed, "recv"));
  const Result<std::size_t> length = detail::read_frame(*stream_.socket_, buffer_, framing_, deadline);
  if (!length) return length.error();
  const std::string_view frame = buffer_.pending().substr(0, *length);
  buffer_.consume(*length);
  return frame;
}

}  // namespace mt
