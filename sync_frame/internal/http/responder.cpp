#include <sync_frame/internal/http/responder.h>

#include <micro_thread/sched/detail/supervise.h>
#include <micro_thread/sync/mutex.h>
#include <sync_frame/internal/serve/serve_context.h>

#include <mutex>

namespace mt::detail::frame {
namespace {

/// A larger piece is sent in parts, so that it is never copied whole.
constexpr std::size_t largest_part = std::size_t{255} * 1024;

std::optional<Duration> own_timeout_of(const HttpResponse& response) noexcept {
  if (response.stream_timeout) return response.stream_timeout;
  const std::string_view type =
      http::media_type(http::find_field(response.headers, "Content-Type").value_or(""));
  return http::equal_in_any_case(type, "text/event-stream") ? std::optional(Duration::max()) : std::nullopt;
}

Result<void> send_part(RouteExchange& exchange, const HttpResponse& response, std::string_view part) {
  if (part.size() > response.stream_size.value_or(UINT64_MAX) - exchange.outcome.body_bytes)
    return wrong_stream_size();
  if (auto room = exchange.channel->wait_for_room(exchange, 0, {}); !room) return room;
  Result<void> sent = exchange.write_piece(response, part);
  if (sent) exchange.outcome.body_bytes += part.size();
  return sent;
}

}  // namespace

Result<void> send_head(RouteExchange& exchange, HttpResponse& response) {
  for (const auto& header : exchange.added_headers) response.headers.push_back(header);
  const bool has_body = exchange.form.has_body(response);
  bool is_unwanted = false;
  if (exchange.incoming) {
    // A streamed response may go on to read the request, unless it is a refusal.
    if (response.stream && exchange.streams_its_body() && response.status < 300 && has_body) {
      exchange.incoming->invite();
    } else {
      is_unwanted = !exchange.incoming->give_up();
    }
  }
  const std::size_t body_bytes = has_body && !response.stream ? response.body.size() : 0;
  if (auto written = exchange.write_head(response, is_unwanted); !written) return written;
  exchange.replies = Exchange::Replies::sent;
  exchange.reports_failure = response.status >= 500;
  exchange.outcome.status = response.status;
  exchange.outcome.body_bytes = body_bytes;
  return {};
}

Result<void> send_stream(RouteExchange& exchange, const HttpResponse& response) {
  if (const std::optional<Duration> timeout = own_timeout_of(response)) {
    exchange.channel->context->admission.end_turn(exchange, false);
    exchange.response_has_own_timeout = true;
    exchange.timeout = timeout;
    exchange.deadline = *timeout;
    exchange.cancel_at_peer_close();
  }
  if (!exchange.has_moving_deadline()) replace_deadline(exchange.deadline);
  const RequestScope scope(exchange.context.value_or(RequestContext::current()));
  Mutex writing;  // So that a piece stays whole among those of other micro-threads.
  exchange.outcome.cut_short = true;
  Result<void> whole;  // A body with a piece missing must not end as if it were whole.
  const auto write = [&](std::string_view piece) -> Result<void> {
    if (!exchange.channel->context->may_be_used_here()) return Error(Errc::wrong_scheduler, "reply");
    if (auto locked = writing.lock(Deadline()); !locked) return whole = locked;
    const std::lock_guard lock(writing, std::adopt_lock);
    for (; whole && !piece.empty(); piece.remove_prefix(std::min(piece.size(), largest_part))) {
      if (auto sent = send_part(exchange, response, piece.substr(0, largest_part)); !sent) whole = sent;
    }
    return whole;
  };
  Result<void> streamed = write(response.body);
  if (streamed) streamed = response.stream(write);
  if (whole.failed_with(Errc::closed)) return {};
  if (!streamed || !whole) return streamed ? whole : streamed;
  if (exchange.outcome.body_bytes < response.stream_size) return wrong_stream_size();
  exchange.outcome.cut_short = false;
  return exchange.end_pieces(response, exchange.incoming && !exchange.incoming->give_up());
}

}  // namespace mt::detail::frame
