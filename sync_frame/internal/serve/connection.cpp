// A connection's requests.

#include <sync_frame/internal/serve/connection.h>

namespace mt::detail::frame {

Connection::Connection(Binding binding, ConnectionOwner& owner, const std::string& listener)
    : ClientConnection(std::move(binding)),
      parser_(protocol.new_parser(*context->config)),
      owner_(owner),
      listener_(listener) {}

Result<void> Connection::open(Stream stream, std::string_view input) {
  peer_ = stream.peer();
  tls = stream.tls();
  Result<BufferedStream> opened = BufferedStream::open(std::move(stream), *this, input);
  if (!opened) return opened.error();
  stream_ = std::move(*opened);
  context->memory.open(*this);
  schedule();
  return {};
}

void Connection::on_input() noexcept {
  arrival_ = now();
  schedule();
}

void Connection::resume(RequestQueue& queue) noexcept {
  if (stream_ && stream_->write_error()) close();
  if (ends_at_next_request_ && stream_ && has_part_of_a_request()) drain(Ending::close);
  // What our own limit kept waiting has not been queued too long.
  if (std::exchange(held_back_, false)) arrival_ = now();
  if (!deferred_.empty() && !must_wait(deferred_.front()) && !waits_to_start())
    queue.splice(queue.begin(), deferred_);
}

Exchange* Connection::next_request() {
  if (Exchange* exchange = cut_request()) return exchange;
  if (!stream_) return nullptr;
  if (phase_ == Phase::finishing && !wants_requests()) phase_ = Phase::closing;
  count_memory();
  // A grant is for one request, or for those that one read brings.
  if (std::exchange(has_cut_, false) || held_back_ || !wants_requests() ||
      (has_grant() && !has_part_of_a_request()))
    context->memory.end_grant(*this);
  if (!wants_requests() && exchanges_.empty() && stream_->unsent() == 0) end();
  return nullptr;
}

Exchange* Connection::cut_request() {
  while (wants_requests()) {
    const bool is_feeding = parser_->is_feeding;
    held_back_ = (is_feeding ? parser_->feed() == Parser::Feed::paused : is_full()) || !has_memory();
    if (held_back_) break;
    if (is_feeding || owed_bytes_ != 0 || !stream_->input().empty()) {
      Result<std::unique_ptr<Exchange>> next = parse();
      if (!next) {
        on_bad_input(next.error());
        continue;
      }
      if (*next != nullptr) {
        if (Exchange* exchange = take(std::move(*next))) return exchange;
        continue;
      }
      if (is_feeding && has_fed_enough()) continue;
      if (parser_->has_met_http2) return become_http2(), nullptr;
    }
    if (const std::error_code error = stream_->read_error(); !error) {
      held_back_ = !has_memory();  // Again, as the request may just have announced its size.
      if (wants_requests() && !held_back_) stream_->read_more();
      break;
    } else if (error == Errc::end_of_stream) {
      on_peer_close();
      give_up_reading(false);
    } else {
      close();  // No reply can reach it, and a kept request would hold it open.
    }
  }
  return nullptr;
}

void Connection::on_bad_input(const Error& why) {
  context->bad_clients.print("closing the connection from {}: {}", peer_, why);
  phase_ = Phase::closing;
  if (parser_->is_feeding) give_up_reading(false);
}

bool Connection::has_fed_enough() noexcept {
  if (parser_->is_feeding) return parser_->feed() == Parser::Feed::paused;
  read_progress_ = has_cut_ = true;
  if (parser_->has_stopped_midway) phase_ = Phase::closing;
  return true;
}

bool Connection::has_memory() noexcept {
  // With nothing read, it cannot be known whether the next request is large, and one read is small.
  if (!context->memory.is_tight() || !has_part_of_a_request()) return true;
  count_memory();
  return context->memory.may_read(*this, std::max(stream_->memory().announced, parser_->announced));
}

bool Connection::wants_requests() const noexcept {
  if (phase_ == Phase::serving) return true;
  if (phase_ == Phase::closing) return parser_->is_feeding;
  if (phase_ == Phase::finishing) return owed_bytes_ != 0 || parser_->holds_input();
  return phase_ == Phase::moving && parser_->holds_input();
}

bool Connection::is_full() const noexcept {
  const auto& limits = context->config->limits;
  return open_ >= limits.pipeline || input_bytes_ >= limits.input ||
         stream_->unsent() + held_bytes_ >= limits.output ||
         (!exchanges_.empty() && exchanges_.back().exclusive);
}

Result<std::unique_ptr<Exchange>> Connection::parse() try {
  const std::size_t before = stream_->input().size();
  Result<std::unique_ptr<Exchange>> next = parser_->next(*stream_);
  const std::size_t consumed = before - stream_->input().size();
  if (owed_bytes_ != 0) {
    owed_bytes_ -= std::min(owed_bytes_, consumed);
    if (tls) owed_bytes_ = std::min(owed_bytes_, unparsed_bytes());  // It was counted as ciphertext.
  }
  traffic_ += consumed;
  // A streamed body may take any time, as long as it keeps coming.
  if (parser_->is_feeding && consumed != 0 && parser_->feed() != Parser::Feed::whole) read_progress_ = true;
  return next;
} catch (...) {
  context->failures.print("the framing threw: {}", exception_text());
  return Error(Errc::threw, "read a request");
}

Exchange* Connection::take(std::unique_ptr<Exchange> taken) {
  Exchange& exchange = *taken.release();  // Its state says who owns it.
  exchange.channel = this;
  exchange.arrival = arrival_;
  exchange.place = ++taken_;
  exchanges_.push_back(exchange);
  ++open_;
  input_bytes_ += exchange.size;
  request_memory_ += exchange.memory;
  read_progress_ = has_cut_ = true;
  if (exchange.last || parser_->has_stopped_midway) phase_ = Phase::closing;
  client_is_done_ = exchange.last && !exchange.exclusive && exchange.state != Exchange::State::finished;
  if (exchange.state != Exchange::State::finished) return &exchange;
  protocol.report(exchange);
  held_bytes_ += exchange.held.size();
  reply_memory_ += exchange.held.capacity();
  finish(std::unique_ptr<Exchange>(&exchange));
  return nullptr;
}

bool Connection::defer(Exchange& exchange, std::size_t expected) noexcept {
  // Requests start in their order.
  if (deferred_.empty() && !must_wait(exchange) &&
      (expected == 0 || !stream_ || context->memory.may_start(*this, expected))) {
    return false;
  }
  deferred_.push_back(exchange);
  return true;
}

void Connection::recount(Exchange& exchange, std::size_t memory) noexcept {
  request_memory_ += memory - std::exchange(exchange.memory, memory);
  count_memory();
}

void Connection::count_memory() noexcept {
  MemoryUse use{.requests = request_memory_, .output = reply_memory_};
  if (stream_) {
    const BufferedStream::Memory buffers = stream_->memory();
    use.input = buffers.input + parser_->memory;
    use.output += buffers.output;
  } else if (context->has_stopped()) {
    return;
  }
  context->memory.count(*this, use);
}

}  // namespace mt::detail::frame
