#include <micro_thread/http/detail/http2/client_session.h>

#include <micro_thread/sched/current.h>
#include <micro_thread/sched/internal/scheduler.h>

#include <linux/sockios.h>
#include <sys/ioctl.h>

namespace mt::detail::http2 {
namespace {

using namespace std::chrono_literals;

/// A new stream that has heard nothing for this long casts doubt on the connection.
constexpr Duration doubtful_silence = 5s;
constexpr Duration least_patience = 1s;
/// Abandoned requests wait in nghttp2 for as long as the server does not read.
constexpr std::size_t most_stale_frames = 4096;
constexpr Duration longest_delivery = 5min;
/// After a cancel, how often it asks whether it is still needed.
constexpr Duration need_poll = 5ms;

/// Nothing that cuts a stream short may pass for its end.
Error as_break(const Error& why) noexcept {
  if (why != Errc::end_of_stream) return why;
  return Error(std::errc::connection_reset, "recv").with_reason("the server closed the connection");
}

/// What the first bytes of a server show, if they are not HTTP/2's.
const char* name_other_protocol(std::string_view input) noexcept {
  if (input.starts_with("HTTP/")) return "the server speaks HTTP/1.1, not HTTP/2";
  if (input.starts_with("\x15\x03") || input.starts_with("\x16\x03")) return "the server expects TLS";
  return nullptr;
}

}  // namespace

Result<void> ClientSession::open(mt::Stream stream) {
  if (auto opened = Session::open(std::move(stream), {}, {.most_header_bytes = options_.most_header_bytes});
      !opened) {
    return opened;
  }
  (void)nghttp2_session_set_next_stream_id(&engine(), options_.first_stream_id);
  ids_left_ = static_cast<std::size_t>((INT32_MAX - options_.first_stream_id) / 2);
  last_used_ = now();
  return {};
}

Result<void> ClientSession::take_input() {
  needs_attention_ = false;
  if (take_sign_of_life()) {
    if (pinged_at_ != TimePoint::max()) next_watch_ = TimePoint::min();
    unheard_since_ = pinged_at_ = TimePoint::max();
  }
  is_receiving_ = true;
  Result<void> received = receive();
  is_receiving_ = false;
  if (socket().write_error()) is_retired_ = true;
  if (has_peer_settings())
    most_streams_ = nghttp2_session_get_remote_settings(&engine(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
  return received;
}

Result<void> ClientSession::wait_for_settings(Deadline deadline) {
  constexpr const char* step = "start HTTP/2";
  while (true) {
    if (const char* other = name_other_protocol(socket().input()))
      return Error(std::errc::protocol_error, step).with_reason(other);
    if (const Result<void> received = take_input(); !received) {
      const Error why = as_break(received.error()).with_step(step);
      if (has_peer_settings()) return why;
      if (code_in(why)) return why.with_reason("the server does not speak HTTP/2");
      if (why != std::errc::connection_reset) return why;
      return why.with_reason(socket().stream().tls() != nullptr
                                 ? "the server closed the connection at once"
                                 : "the server closed the connection at once: it may expect TLS");
    }
    if (has_peer_settings()) return {};
    if (auto woken = needs_attention_ ? Result<void>() : attention_.wait(step, deadline); !woken)
      return woken;
  }
}

Result<void> ClientSession::run(FunctionRef<void()> on_change, FunctionRef<bool()> is_needed) {
  Result<void> served = serve(on_change, is_needed);
  is_retired_ = true;
  if ((served || served.error() == Errc::closed) && now() < must_deliver_since_ + longest_delivery) {
    go_away();
    end_streams(Error(Errc::closed, "call"));
    linger();
  } else if (served) {
    go_away();
    flush();
    // For the GOAWAY to leave. It is a courtesy, so nothing waits for a socket that is full.
    if (socket().unsent() != 0) (void)sleep(1us);
  }
  close(served ? Error(Errc::closed, "call") : served.error());
  return served;
}

// A close would drop what is unsent, and the server's next frame would draw a reset, which drops the rest.
void ClientSession::linger() {
  Scheduler& scheduler = *Scheduler::current();
  is_lingering_ = true;
  TimePoint end = must_deliver_since_ + longest_delivery;
  TimePoint progress = std::max(must_deliver_since_, last_heard());
  std::optional<Shield> shield;
  flush();
  for (bool is_shut = false; !socket().read_error() && !socket().write_error();) {
    if (scheduler.running().sees_cancel()) {
      end = std::min(end, saturating_add(now(), scheduler.options().stop_timeout / 2));
      shield.emplace();
    }
    const TimePoint until = std::min(end, saturating_add(progress, options_.keepalive_timeout));
    if (now() >= until) return;
    needs_attention_ = false;
    socket().consume(socket().input().size());
    socket().read_more();
    if (socket().unsent() == 0 && !std::exchange(is_shut, true)) {
      const Shield bound(until);
      if (!socket().stream().shutdown_write()) return;
    }
    if (needs_attention_ || attention_.wait("close", until)) progress = now();
  }
}

Result<void> ClientSession::serve(FunctionRef<void()> on_change, FunctionRef<bool()> is_needed) {
  Scheduler& scheduler = *Scheduler::current();
  std::optional<Shield> shield;
  while (true) {
    if (scheduler.running().sees_cancel()) shield.emplace();
    if (shield && !is_needed()) return Error(Errc::closed, "call");
    const Result<void> received = take_input();
    if (!received) {
      // A server may close a connection that has nothing on it.
      const bool is_orderly = stream_count() == 0 && has_peer_settings() && !code_in(received.error());
      return is_orderly ? Result<void>() : as_break(received.error());
    }
    if (scheduler.recent_time() >= next_watch_) {
      const Result<TimePoint> next = watch();
      if (!next) return next.error();
      next_watch_ = *next;
    }
    on_change();
    if (is_retired_ && stream_count() == 0) return {};
    const TimePoint until = shield ? std::min(next_watch_, now() + need_poll) : next_watch_;
    if (needs_attention_) {
      yield();
    } else if (auto woken = attention_.wait("recv", until); woken.failed_with(Errc::timed_out)) {
      next_watch_ = TimePoint::min();
    }
  }
}

Result<TimePoint> ClientSession::await_answer(TimePoint time) {
  // A PING that a doubt caused stands in for the periodic one, once that is due. A path that is dead fails
  // sooner, by TCP's user timeout.
  const TimePoint due = saturating_add(std::max(last_heard(), busy_since_), options_.keepalive);
  const TimePoint dead = saturating_add(std::max(pinged_at_, due), options_.keepalive_timeout);
  if (time >= dead) return Error(std::errc::connection_aborted, "recv").with_reason("a PING had no answer");
  const TimePoint suspect = pinged_at_ + std::min(std::clamp<Duration>(2 * round_trip(), least_patience, 5s),
                                                  options_.keepalive_timeout);
  if (time >= suspect) is_retired_ = true;
  return is_retired_ ? dead : std::min(suspect, dead);
}

Result<TimePoint> ClientSession::watch() {
  const TimePoint time = now();
  if (pinged_at_ != TimePoint::max()) return await_answer(time);
  if (has_had_data()) pings_in_silence_ = 0;

  const bool was_abandoned = std::exchange(was_abandoned_in_silence_, false);
  const bool is_in_doubt = was_abandoned || time >= saturating_add(unheard_since_, doubtful_silence);
  const bool may_ping = pings_in_silence_ < options_.most_pings_in_silence;
  if (was_abandoned && !may_ping && time - last_heard() >= doubtful_silence) is_retired_ = true;
  if (is_in_doubt) unheard_since_ = TimePoint::max();
  const TimePoint keepalive = saturating_add(last_heard(), options_.keepalive);
  if ((is_in_doubt && may_ping) || (stream_count() != 0 && time >= keepalive)) {
    ++pings_in_silence_;
    pinged_at_ = time;
    ping();
    return await_answer(time);
  }
  const TimePoint idle = saturating_add(stream_count() == 0 ? last_used_ : time, options_.idle_timeout);
  if (time >= idle) is_retired_ = true;
  if (stream_count() == 0) return idle;
  return std::min({keepalive, idle, saturating_add(std::min(unheard_since_, time), doubtful_silence)});
}

Result<void> ClientSession::start(Stream& stream, const FieldList& head, bool is_all) noexcept {
  Result<void> started = request(stream, head, is_all);
  if (!started || --ids_left_ == 0) retire();
  if (!started) return started;
  last_used_ = opened_at(stream);
  if (stream_count() == 1) busy_since_ = last_used_;
  unheard_since_ = std::min(unheard_since_, last_used_);
  if (const TimePoint due = last_used_ + std::min(doubtful_silence, options_.keepalive); next_watch_ > due) {
    next_watch_ = due;
    on_attention();
  }
  return {};
}

void ClientSession::retire() noexcept {
  if (!std::exchange(is_retired_, true)) on_attention();
}

bool ClientSession::has_output_under_way() const noexcept {
  int queued = 0;
  return socket().unsent() != 0 || (::ioctl(socket().stream().fd(), SIOCOUTQ, &queued) == 0 && queued != 0);
}

void ClientSession::deliver_before_closing() noexcept { must_deliver_since_ = now(); }

void ClientSession::reconfigure(const Options& options) noexcept {
  options_ = options;
  next_watch_ = TimePoint::min();
  on_attention();
}

void ClientSession::on_attention() noexcept {
  needs_attention_ = true;
  attention_.notify_all();
}

void ClientSession::on_sent() noexcept {
  if (is_lingering_) on_attention();
}

void ClientSession::on_stream_gone() noexcept {
  last_used_ = std::max(last_used_, last_heard());
  if (!is_receiving_) on_attention();
}

void ClientSession::on_abandoned(const Stream& stream) noexcept {
  const Duration usual = std::min<Duration>(2 * round_trip(), least_patience);
  if (stream.was_sent() && unheard_since_ != TimePoint::max() && now() - unheard_since_ > usual + 10ms) {
    was_abandoned_in_silence_ = true;
    next_watch_ = TimePoint::min();
  }
  const std::size_t queued = nghttp2_session_get_outbound_queue_size(&engine());
  if (socket().unsent() != 0 && queued > most_stale_frames + (2 * stream_count())) is_retired_ = true;
  on_attention();
}

void ClientSession::on_goaway(std::uint32_t code, std::string_view debug_text) {
  is_retired_ = was_told_to_go_away_ = true;
  if (code == NGHTTP2_ENHANCE_YOUR_CALM && debug_text == "too_many_pings") was_told_too_many_pings_ = true;
  if (code == NGHTTP2_HTTP_1_1_REQUIRED) was_told_to_use_http1_ = true;
}

}  // namespace mt::detail::http2
