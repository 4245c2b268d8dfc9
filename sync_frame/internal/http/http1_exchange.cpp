#include <sync_frame/internal/http/http1_exchange.h>

namespace mt::detail::frame {

Result<void> Http1Exchange::write_head(HttpResponse& response, bool is_unwanted) {
  ResponseForm its_form = form;
  const bool must_close = is_unwanted || needs_close(response, form);
  its_form.closes = must_close || channel->ends_with(*this);
  Result<Buffer> head = serialize(response, its_form);
  if (!head) return head.error();
  if (must_close) channel->close_after(*this);
  return answer(std::move(*head));
}

Result<void> Http1Exchange::write_piece(const HttpResponse& response, std::string_view piece) {
  return send(form.is_chunked(response) ? serialize_chunk(piece) : Buffer(piece));
}

Result<void> Http1Exchange::end_pieces(const HttpResponse& response, bool is_unwanted) {
  if (is_unwanted) channel->close_after(*this);
  return form.is_chunked(response) ? answer(serialize_chunk({})) : Result<void>();
}

}  // namespace mt::detail::frame
