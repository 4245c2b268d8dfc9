// The messages that a call's client sends.

#include <sync_frame/grpc/internal/calls/call.h>

#include <google/protobuf/message.h>
#include <sync_frame/internal/http2/connection.h>
#include <sync_frame/internal/serve/client_wait.h>

namespace mt::detail::frame {
namespace {

constexpr const char* reading_message = "read a message";
/// A smaller one is within the allowance that every request has.
constexpr std::size_t worth_measuring = 2048;

Error bad_request(const char* reason) noexcept {
  return grpc::status_error(grpc::Code::internal, reading_message).with_reason(reason);
}

}  // namespace

void Call::reject(const Error& why) {
  fail(why);
  messages_ = {};
  start();
}

void Call::on_data(std::string_view piece) {
  note_input(piece.size());
  if (failure_ || has_ended_) return;
  messages_.put(piece, wants_input_ ? most_spare() : credit());
  if (method_.client_streams) {
    if (messages_.has_message() || !messages_.check_front(max_receive_)) input_.notify_all();
  } else if (auto fits = messages_.check_front(max_receive_); !fits) {
    return reject(fits.error());
  } else if (const std::size_t whole = messages_.front_size(); whole != 0 && messages_.size() > whole) {
    return reject(bad_request("the method takes one message, and more came"));
  }
  if (messages_.size() > worth_measuring || !messages_.has_message()) read_on();
}

void Call::read_on() noexcept {
  if (failure_) return;
  // No window opens for a message that will be refused.
  consume(messages_.take_consumed(wants_input_ && messages_.check_front(max_receive_).has_value()));
  count_memory();
}

void Call::on_input_end() {
  input_.notify_all();
  start();
}

Http2Stream::Input Call::input() const noexcept {
  const std::size_t front = wants_input_ ? messages_.front_size() : 0;
  return {.held = messages_.memory(),
          .spare = messages_.spare_room(),
          .to_come = front - std::min(front, messages_.size()),
          .is_awaited = wants_input_ && (!method_.client_streams || messages_.size() != 0) && !failure_};
}

Result<void> Call::wait_for_input() {
  if (input_.has_waiters() || (wants_input_ && has_started() && method_.client_streams))
    return Error(Errc::busy, reading_message);
  wants_input_ = true;
  messages_.free_if_empty();
  read_on();
  Result<void> woken = input_.wait("receive");
  wants_input_ = false;
  return woken ? woken : woken.error().with_step(reading_message);
}

Result<void> Call::wait_for_only_message() {
  if (!has_all_input() && !failure_) {
    Result<void> arrived = wait_for_rest_of_request(*this, [this] {
      Result<void> woken;
      while (woken && !has_all_input() && !failure_) woken = wait_for_input();
      return woken;
    });
    if (arrived.failed_with(Errc::full))
      fail(mt::grpc::error(grpc::Code::unavailable, "the server is overloaded"));
    if (!arrived && !failure_) return arrived;
    if (method_.is_streaming()) connection_.context->admission.stop_measuring(*this);
  }
  if (failure_) return *failure_;
  if (messages_.has_message()) return {};
  return fail(bad_request(messages_.size() == 0 ? "the method takes one message, and none came"
                                                : "the stream ended in the middle of it"));
}

Result<void> Call::read_body() {
  if (method_.client_streams)
    return Error(std::errc::invalid_argument, "read the body").with_reason("the method's client streams");
  if (auto arrived = wait_for_only_message(); !arrived) return arrived;
  std::string room;
  const Result<std::string_view> plain = grpc::open_frame(messages_.front(), encoding_, max_receive_, room);
  if (!plain) return fail(plain.error());
  request.body = *plain;
  connection_.recount(*this, memory + request.body.capacity());
  return {};
}

Result<void> Call::parse_front(grpc::Message& into) {
  const grpc::Frame frame = messages_.pop();
  note_progress();
  was_compressed_ = frame.is_compressed;
  if (auto parsed = grpc::parse_message(frame, encoding_, max_receive_, into); !parsed)
    return fail(parsed.error());
  return {};
}

Result<void> Call::read_only_message(grpc::Message& into) {
  if (auto arrived = wait_for_only_message(); !arrived) return arrived;
  const std::size_t sent = messages_.size();
  Result<void> parsed = parse_front(into);
  messages_.free_if_empty();
  if (!parsed || (sent < worth_measuring && !was_compressed_)) return parsed;
  // A parsed message can be many times the size of its bytes.
  const auto* full = dynamic_cast<const google::protobuf::Message*>(&into);
  count_memory();
  connection_.recount(*this, memory + (full != nullptr ? full->SpaceUsedLong() : into.ByteSizeLong()));
  if (connection_.context->has_memory_for(*this)) return {};
  connection_.context->admission.count_shed(*this);
  return fail(mt::grpc::error(grpc::Code::unavailable, "the server is overloaded"));
}

Result<void> Call::read_next_message(grpc::Message& into) {
  if (auto begun = begin_local_call(reading_message); !begun) return begun;
  while (true) {
    if (failure_) return *failure_;
    if (auto fits = messages_.check_front(max_receive_); !fits) return fail(fits.error());
    if (messages_.has_message()) break;
    if (has_all_input() && messages_.size() == 0) return Error(Errc::end_of_stream, reading_message);
    if (has_all_input()) return fail(bad_request("the stream ended in the middle of it"));
    if (auto woken = wait_for_input(); !woken) return woken;
  }
  Result<void> parsed = parse_front(into);
  consume(messages_.take_consumed(false));
  return parsed;
}

Result<void> Call::read(grpc::Message& into) {
  if (!method_.client_streams) return read_only_message(into);
  if (!connection_.context->may_be_used_here()) return Error(Errc::wrong_scheduler, reading_message);
  Result<void> done = read_next_message(into);
  if (done) {
    read_end_.reset();
    return done;
  }
  read_end_ = std::make_unique<Error>(done.error());
  return fail_if_late(done.error());
}

Result<void> Call::read_status() const {
  if (!read_end_) return Error(Errc::busy, reading_message).with_reason("the messages have not ended");
  return *read_end_ == Errc::end_of_stream ? Result<void>() : *read_end_;
}

}  // namespace mt::detail::frame
