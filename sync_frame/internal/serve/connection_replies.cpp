// A connection's replies: their order, and the wait for a client that is behind.

#include <sync_frame/internal/serve/connection.h>

namespace mt::detail::frame {

void Connection::on_output() noexcept {
  write_progress_ = true;
  if (stream_->write_error()) schedule();
  count_memory();
  on_progress();
}

void Connection::on_progress() noexcept {
  if (held_back_ || phase_ != Phase::serving || !deferred_.empty()) schedule();
  if (room_waiters_ != 0) room_.set();
}

bool Connection::is_next(const Exchange& exchange) const noexcept {
  return !ordered || &exchanges_.front() == &exchange;
}

// Held replies do not count against the one that they wait for.
bool Connection::has_room(const Exchange& exchange) const noexcept {
  const std::size_t limit = context->config->limits.output;
  if (is_next(exchange)) return stream_->unsent() < limit;
  return !exchange.exclusive && stream_->unsent() + held_bytes_ < limit;
}

bool Connection::must_wait(const Exchange& exchange) const noexcept {
  return stream_ && exchange.place <= last_answered_ && !has_room(exchange);
}

Result<void> Connection::wait_for_room(Exchange& exchange, std::size_t bytes, Deadline deadline) {
  while (must_wait(exchange)) {
    ++room_waiters_;
    reply_memory_ += bytes;
    count_memory();
    context->memory.enforce();
    room_.reset();
    const Result<void> woken = stream_ ? room_.wait(deadline) : Result<void>();
    --room_waiters_;
    reply_memory_ -= bytes;
    count_memory();
    if (!woken) return woken.error().with_step("wait for the client to read");
  }
  // A client may send and leave, so what it sent still runs, unless it would be out of turn.
  if (exchange.place > last_answered_ || (exchange.exclusive && !is_next(exchange)))
    return Error(Errc::closed, "reply");
  return {};
}

void Connection::write(Buffer&& bytes) {
  traffic_ += bytes.size();
  stream_->write(std::move(bytes));
}

Result<void> Connection::send(Exchange& exchange, Buffer&& bytes) {
  if (!stream_ || exchange.place > last_answered_) return Error(Errc::closed, "reply");
  const std::size_t size = bytes.size();
  if (is_next(exchange)) {
    write(std::move(bytes));
  } else {
    const std::size_t before = exchange.held.capacity();
    if (exchange.held.empty()) {
      exchange.held = std::move(bytes);
    } else {
      exchange.held.append(bytes);
    }
    held_bytes_ += size;
    reply_memory_ += exchange.held.capacity() - before;
  }
  // A first reply that is no larger than its request takes that one's place, and is counted as it ends.
  if (size > exchange.memory || exchange.replies == Exchange::Replies::sent || exchange.handles == 0) {
    count_memory();
    context->memory.enforce();
  }
  return {};
}

void Connection::close_after(Exchange& exchange) {
  if (ordered) last_answered_ = std::min(last_answered_, exchange.place);
  if (!stream_) return;
  phase_ = Phase::closing;
  on_progress();
}

bool Connection::ends_with(const Exchange& exchange) const noexcept {
  return exchange.place == last_answered_ || (phase_ == Phase::closing && exchange.place == taken_);
}

Buffer Connection::take_held(Exchange& exchange) noexcept {
  held_bytes_ -= exchange.held.size();
  reply_memory_ -= exchange.held.capacity();
  return std::move(exchange.held);
}

void Connection::finish(std::unique_ptr<Exchange> finished) noexcept {
  // A lone small request is counted out when its reply leaves, which is in this round.
  const bool can_count_later = open_ == 1 && finished->memory <= 2 * Exchange::stack_memory && stream_ &&
                               stream_->unsent() != 0 && !context->memory.is_tight();
  if (ordered) {
    (void)finished.release();  // NOLINT(bugprone-unused-return-value): the list has it until its turn
    while (!exchanges_.empty()) {
      Exchange& next = exchanges_.front();
      if (next.held.capacity() != 0) {
        Buffer held = take_held(next);
        if (stream_ && next.place <= last_answered_) write(std::move(held));
      }
      if (next.state != Exchange::State::finished) break;
      forget(std::unique_ptr<Exchange>(&next));
    }
  } else {
    forget(std::move(finished));
  }
  if (!can_count_later) count_memory();
  if (!stream_) return;
  if (phase_ == Phase::closing && ordered && exchanges_.empty()) {
    if (tls) end_tls_after(stream_->stream(), stream_->unsent());
    if (client_is_done_ && close_with_reply()) return;
  }
  on_progress();
}

void Connection::forget(std::unique_ptr<Exchange> exchange) noexcept {
  --open_;
  input_bytes_ -= exchange->size;
  request_memory_ -= exchange->memory;
}

}  // namespace mt::detail::frame
