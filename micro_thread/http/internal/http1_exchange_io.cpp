// An HTTP/1.1 exchange's reads, and what it makes of their failures.

#include <micro_thread/http/internal/http1_exchange.h>
#include <micro_thread/net/internal/socket_ops.h>

#include <cstring>

namespace mt::detail::http {
namespace {

constexpr std::size_t largest_read_size = std::size_t{64} * 1024;
constexpr std::size_t least_room = 1024;

}  // namespace

std::span<char> Http1Exchange::make_room() {
  const std::size_t kept = pending_.size();
  if (kept != 0) std::memmove(input_.data(), pending_.data(), kept);
  input_.resize(kept);
  if (kept + least_room > input_.capacity() || read_size_ > input_.capacity())
    input_.reserve(std::max(read_size_, 2 * kept + least_room));
  pending_ = input_;
  return {input_.end(), input_.capacity() - kept};
}

bool Http1Exchange::receive(const Timing& timing) {
  const std::span<char> room = make_room();
  for (TimePoint until = timing.next(); true;) {
    const Result<std::size_t> received = read_some(socket(), room, until);
    if (!received.failed_with(Errc::timed_out) || !extend_wait(timing, until))
      return take_in(received, room.size());
  }
}

bool Http1Exchange::take_in(const Result<std::size_t>& received, std::size_t room) {
  if (!received) {
    // A server that closes with the request unread cannot help ending its refusal with a reset.
    const bool ends_refusal =
        was_refused_early_ && received.error() == std::errc::connection_reset && socket().filter() == nullptr;
    return ends_refusal ? take_in_end() : fail_on_connection(received.error());
  }
  if (*received == 0) return take_in_end();
  has_heard_ = true;
  pending_ = {pending_.data(), pending_.size() + *received};
  if (*received == room) read_size_ = std::min(4 * read_size_, largest_read_size);
  return true;
}

bool Http1Exchange::take_in_end() {
  if (upload_ && upload_->has_given_up()) return fail_on_connection(socket().error(Errc::closed, "recv"));
  if (!has_heard_)
    return fail_on_connection(socket().error(Errc::end_of_stream, "recv").with_reason("with no response"));
  if (const Result<void> ended = decoder_.on_end_of_input(socket().was_cut_short()); !ended) {
    return ended.error() == Errc::end_of_stream
               ? fail_on_connection(with_peer(ended.error(), socket().name()))
               : fail_on_response(ended.error());
  }
  keeps_alive_ = false;
  if (is_duplex_) return true;  // Any failure of its upload fails the last read.
  return end_upload(true) && (!taken_error_ || fail_on_connection(socket().error(taken_error_, "recv")));
}

bool Http1Exchange::fail_on_connection(const Error& error) {
  const bool is_interrupted = error == Errc::timed_out || error == Errc::cancelled;
  if (upload_ && upload_->has_given_up()) return fail_on_upload();
  if (has_heard_) return fail(error, Mishap::Kind::connection);
  if (lease_.connection()->may_be_stale) {
    if (error == Errc::timed_out) lease_.pool().on_silence(socket());
    if (error == std::errc::connection_reset || error == std::errc::broken_pipe) {
      lease_.pool().close_idle();  // They have been idle for longer.
      if (!was_sent_ || is_idempotent_) return fail(error, Mishap::Kind::stale);
    }
  }
  const bool was_sending = is_interrupted && upload_ && !upload_->is_whole();
  return fail(was_sending ? error.with_step("send") : error, Mishap::Kind::connection);
}

}  // namespace mt::detail::http
