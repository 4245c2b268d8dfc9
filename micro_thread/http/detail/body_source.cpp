#include <micro_thread/http/detail/body_source.h>

namespace mt::http {

Result<std::string_view> BodyReader::read(Deadline deadline) const {
  const std::shared_ptr<detail::http::BodySource> kept = source_;  // This may be assigned to meanwhile.
  if (kept) return kept->read(deadline);
  return Error(std::errc::invalid_argument, "read the body")
      .with_reason("it is not streamed: a route needs stream_body, and a client `open`");
}

Result<void> BodyReader::copy_to(BodyWriter write) const {
  while (true) {
    const Result<std::string_view> piece = read();
    if (!piece) return piece.error();
    if (piece->empty()) return {};
    if (auto written = write(*piece); !written) return written;
  }
}

}  // namespace mt::http
