// A connection's timeouts, and its end: closed, or handed to another worker.

#include <sync_frame/internal/serve/connection.h>

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

namespace mt::detail::frame {
namespace {

/// Of a client whose upload was refused, and that will read the refusal only once it has sent the rest.
constexpr Duration longest_pause = std::chrono::seconds(5);
/// What TCP sends on a new connection before it waits for an acknowledgement, with room to spare.
constexpr std::uint64_t first_flight = 8192;

}  // namespace

void Connection::drain(Ending ending) {
  if (phase_ != Phase::serving) return;
  if (tls && ending == Ending::hand_over) {
    // To close now could cross a request on the wire.
    ask_to_leave(stream_->stream());
    ends_at_next_request_ = protocol.is_http();
    return schedule();
  }
  phase_ = ending == Ending::close ? Phase::finishing : Phase::moving;
  if (phase_ == Phase::finishing) {
    owed_bytes_ = unparsed_bytes();
    if (!wants_requests()) phase_ = Phase::closing;
  }
  schedule();
}

std::size_t Connection::unparsed_bytes() noexcept {
  return stream_->input().size() + held_tls_input(stream_->stream()) +
         static_cast<std::size_t>(queued(stream_->stream(), SIOCINQ));
}

bool Connection::has_part_of_a_request() const noexcept {
  return !stream_->input().empty() || parser_->holds_input() ||
         (tls && held_tls_input(stream_->stream()) != 0);
}

void Connection::give_up_reading(bool timed_out) {
  phase_ = Phase::closing;
  if (!has_part_of_a_request()) return;
  if (std::unique_ptr<Exchange> last_word = parser_->give_up(timed_out)) (void)take(std::move(last_word));
}

// Closing with input unread, or still to come, sends a reset, which destroys replies that are on their way.
// So a connection lingers: it ends its output, and reads until the client ends too or has everything.
void Connection::end() {
  if (phase_ == Phase::moving) {
    Buffer input(stream_->input());
    return leave(
        PassedConnection{UniqueFd(std::move(*stream_).release().release()), listener_, std::move(input)});
  }
  if (stream_->read_error()) return close();
  if (std::exchange(phase_, Phase::lingering) != Phase::lingering && !stream_->stream().shutdown_write())
    return close();
  read_progress_ = read_progress_ || !stream_->input().empty();
  stream_->consume(stream_->input().size());
  stream_->read_more();
}

// A client that has promised to send no more needs no lingering. If it breaks its word, a short reply is
// already on the wire, ahead of the reset.
bool Connection::close_with_reply() {
  if (traffic_ > first_flight || has_part_of_a_request() || parser_->has_stopped_midway) return false;
  if (!send_with_fin(*stream_) || queued(stream_->stream(), SIOCINQ) != 0) return false;
  close();
  return true;
}

void Connection::become_http2() {
  const Buffer input(stream_->input());
  owner_.switch_to_http2(*this, std::move(*stream_).release(), input);
  close();
}

void Connection::leave(std::optional<PassedConnection> moved) {
  if (!stream_) return;
  phase_ = Phase::gone;
  stream_.reset();
  parser_.reset();
  for (Exchange& exchange : exchanges_) (void)take_held(exchange);
  context->memory.close(*this);
  count_memory();
  Hook<DispatcherTask>::unlink();
  if (!deferred_.empty()) schedule();
  on_peer_close();
  room_.set();
  owner_.on_gone(*this, std::move(moved));
}

void Connection::drop() {
  last_answered_ = 0;  // Its requests that have not started are shed.
  close();
}

std::optional<std::uint64_t> Connection::progress() const noexcept {
  const Wait wait = current_wait();
  if (wait != Wait::write && (wait != Wait::read || held_back_)) return std::nullopt;
  return traffic_ + stream_->input().size() - stream_->unsent();
}

void Connection::on_peer_close() noexcept {
  if (peer_closed_.exchange(true)) return;
  peer_close_.set();
  for (const Exchange& exchange : exchanges_) {
    if (exchange.to_cancel != nullptr) cancel_micro_thread(*exchange.to_cancel);
  }
}

// For a connection that is not being read, and so would not notice.
void Connection::look_for_peer_close() {
  pollfd state{stream_->stream().fd(), POLLRDHUP, 0};
  if (::poll(&state, 1, 0) != 1) return;
  on_peer_close();
  // What it sent before it left still runs, unless that has to wait for memory.
  const bool has_more =
      (!deferred_.empty() && stream_->unsent() == 0 && !waits_to_start()) ||
      (phase_ != Phase::closing && (has_part_of_a_request() || queued(stream_->stream(), SIOCINQ) != 0));
  if ((state.revents & (POLLHUP | POLLERR)) != 0 &&
      (!has_more || ((state.revents & POLLERR) != 0 && waits_to_read())))
    close();
}

Connection::Wait Connection::current_wait() const noexcept {
  if (phase_ == Phase::lingering) return Wait::linger;
  if (stream_->unsent() != 0) return Wait::write;
  if (!wants_requests() || (held_back_ && !waits_to_read())) return Wait::none;
  if (has_part_of_a_request()) return Wait::read;
  return exchanges_.empty() ? Wait::idle : Wait::none;
}

void Connection::on_read_timeout() {
  // The rest may just have been read.
  if (Hook<DispatcherTask>::is_linked() && !std::exchange(had_grace_, true)) return;
  context->bad_clients.print("closing the connection from {}: its request is not whole after timeouts.read{}",
                             peer_, held_back_ ? ", as the server is near limits.memory" : "");
  give_up_reading(true);
  schedule();
}

void Connection::check_time(TimePoint time) {
  if (held_back_ || (!exchanges_.empty() && !wants_requests())) look_for_peer_close();
  if (!stream_) return;
  count_memory();  // A read that found nothing has freed its buffer unseen.
  const bool has_read = std::exchange(read_progress_, false);
  bool has_written = std::exchange(write_progress_, false);
  const Wait before = std::exchange(wait_, current_wait());
  if (wait_ == Wait::write) {  // The kernel reports room only once a third of its buffer is free.
    const int undelivered = queued(stream_->stream(), SIOCOUTQ);
    has_written = std::exchange(undelivered_, undelivered) != undelivered || has_written;
  }
  const bool progressed =
      wait_ != Wait::linger &&
      (wait_ == Wait::write ? has_written : has_read || (wait_ == Wait::idle && has_written));
  if (wait_ != before || progressed) {
    waiting_since_ = time;
    had_grace_ = false;
    return;
  }

  const auto& timeouts = context->config->timeouts;
  const Duration waited = time - waiting_since_;
  if (wait_ == Wait::idle && waited >= timeouts.idle) {
    drain(Ending::close);
    if (phase_ == Phase::finishing && unparsed_bytes() == 0) {  // What TLS still had to read held no data.
      owed_bytes_ = 0;
      schedule();
    }
  } else if (wait_ == Wait::read && waited >= timeouts.read) {
    on_read_timeout();
  } else if (wait_ == Wait::write && waited >= timeouts.write) {
    context->bad_clients.print("closing the connection from {}: it has read nothing for timeouts.write",
                               peer_);
    close();
  } else if (wait_ == Wait::linger) {
    const bool may_send_more = has_read || (parser_->has_stopped_midway && time - arrival_ < longest_pause);
    if (waited >= timeouts.write || (!may_send_more && is_delivered(stream_->stream()))) close();
  }
}

}  // namespace mt::detail::frame
