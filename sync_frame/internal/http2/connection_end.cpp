// An HTTP/2 connection's timeouts, and its end.

#include <sync_frame/internal/http2/connection.h>

#include <linux/sockios.h>
#include <sys/ioctl.h>

namespace mt::detail::frame {
namespace {

using namespace std::chrono_literals;

/// For the answers to the PINGs that follow a warning GOAWAY, beyond the round trips.
constexpr Duration warning_time = 1s;
/// A client that still reads replies may send a WINDOW_UPDATE, which a closed socket would answer with a
/// reset.
constexpr Duration reading_time = 1s;

}  // namespace

// RFC 9113, section 6.8. The first GOAWAY turns the client away, two PINGs show when its last requests have
// come, and only then does the second name the last of them.
void Http2Connection::drain(Ending /*ending*/) {
  if (phase_ != Phase::serving) return;
  phase_ = Phase::warned;
  phase_began_ = now();
  warn_of_shutdown();
}

void Http2Connection::leave() noexcept {
  if (phase_ > Phase::warned) return;
  phase_ = Phase::leaving;
  go_away();
}

void Http2Connection::on_failure(const Error& why) {
  if (!http2::code_in(why) || socket().read_error()) return close();
  context->bad_clients.print("closing the connection from {}: {}", peer_, why);
  go_away(*http2::code_in(why));
  flush();
  end_streams(why);
  linger();
}

// Closing with input unread sends a reset, which destroys replies that are on their way.
void Http2Connection::linger() {
  if (phase_ < Phase::flushing) {
    phase_ = Phase::flushing;
    phase_began_ = now();
  }
  BufferedStream& own = socket();
  if (own.write_error() || (own.read_error() && own.unsent() == 0)) return close();
  if (phase_ == Phase::flushing && own.unsent() == 0) {
    phase_ = Phase::lingering;
    if (!own.stream().shutdown_write()) return close();
  }
  own.consume(own.input().size());
  own.read_more();
}

void Http2Connection::close() {
  if (std::exchange(phase_, Phase::gone) == Phase::gone) return;
  Session::close(Error(Errc::closed, "reply"));
  context->memory.close(*this);
  count_memory();
  Hook<DispatcherTask>::unlink();
  if (!deferred_.empty()) context->ready.add(*this);
  owner_.on_gone(*this, std::nullopt);
}

bool Http2Connection::check_output(TimePoint time) {
  // The kernel reports room only once a third of its buffer is free.
  const int undelivered = is_busy() ? queued(socket().stream(), SIOCOUTQ) : 0;
  const bool has_moved = std::exchange(undelivered_, undelivered) != undelivered;
  if (std::exchange(has_written_, false) || has_moved || !is_busy()) written_at_ = time;
  if (time - written_at_ < context->config->timeouts.write) return true;
  context->bad_clients.print("closing the connection from {}: it has read nothing for timeouts.write", peer_);
  close();
  return false;
}

void Http2Connection::check_silence(TimePoint time) {
  const Config& config = *context->config;
  // A PING would wait behind the output, whose own timeout serves as well.
  if (take_sign_of_life() || is_busy()) pinged_at_ = TimePoint::max();
  if (pinged_at_ == TimePoint::max()) {
    if (is_busy() || time - last_heard() < config.http2.keepalive) return;
    pinged_at_ = time;
    return ping();
  }
  if (time - pinged_at_ < config.http2.keepalive_timeout || needs_attention_) return;
  context->bad_clients.print(
      "closing the connection from {}: a PING had no answer in http2.keepalive_timeout", peer_);
  close();
}

void Http2Connection::check_age(TimePoint time) {
  const Config& config = *context->config;
  const double age = static_cast<double>((time - opened_at_).count()) / age_factor_;
  const bool is_old = age >= static_cast<double>(config.http2.max_age.count());
  const bool is_idle =
      time - active_at_ >= (has_peer_settings() ? config.timeouts.idle : config.timeouts.read);
  if (phase_ == Phase::serving) {
    if (is_old || is_idle) drain(Ending::close);
    return;
  }
  const Duration waited = time - phase_began_;
  const Duration round_trips = has_peer_settings() ? std::min<Duration>(2 * round_trip(), 4s) : 0s;
  if (waited >= std::min(warning_time + round_trips, config.timeouts.drain / 2)) leave();
  if (is_old && waited >= config.http2.max_age_grace) close();
}

void Http2Connection::check_time(TimePoint time) {
  if (stream_count() != 0) active_at_ = time;
  if (!check_output(time)) return;
  if (phase_ >= Phase::flushing) {
    const bool is_done =
        phase_ == Phase::lingering && time - active_at_ >= reading_time && is_delivered(socket().stream());
    if (is_busy()) phase_began_ = time;
    if (is_done || time - phase_began_ >= context->config->timeouts.write) close();
    return;
  }
  const bool moves = take_sign_of_sending() || is_busy();
  for (http2::Stream& stream : streams()) static_cast<Http2Stream&>(stream).check_time(time, moves);
  count_memory();
  check_silence(time);
  if (phase_ != Phase::gone) check_age(time);
}

}  // namespace mt::detail::frame
