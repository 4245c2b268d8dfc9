#include <sync_frame/internal/http2/body_grant.h>

#include <sync_frame/internal/http2/connection.h>

namespace mt::detail::frame {

BodyGrant::BodyGrant(Http2Stream& its_stream) noexcept : stream(its_stream) {
  budget().open(*this);
  stream.connection_.grants.push_back(*this);
}

BodyGrant::~BodyGrant() { budget().close(*this); }

MemoryBudget& BodyGrant::budget() const noexcept { return stream.connection_.context->memory; }

bool BodyGrant::allows(std::size_t bytes) noexcept {
  const Http2Stream::Input body = stream.input();
  if (body.has_room_for_the_rest()) budget().let_finish(*this, body.held);
  const bool is_allowed = budget().may_read(
      *this, body.to_come != 0 ? std::max(body.to_come, body.spare + 1) - body.spare : bytes);
  if (body.to_come == 0) budget().end_grant(*this);  // The window counts as held from now on.
  return is_allowed;
}

void BodyGrant::on_memory() noexcept { stream.connection_.on_memory(); }

// The client chooses the order of its bodies, so on a slow path one stands still while others use it. Small
// requests prove nothing, as they would never keep a body waiting.
std::optional<std::uint64_t> BodyGrant::progress() const noexcept {
  if (stream.credit() == 0) return std::nullopt;
  return stream.connection_.large_input;
}

void BodyGrant::drop() { stream.abort(NGHTTP2_ENHANCE_YOUR_CALM); }

std::string BodyGrant::client_name() const { return stream.connection_.client_name(); }

}  // namespace mt::detail::frame
