// A stream's reads and writes.

#include <micro_thread/grpc/internal/streaming_call.h>

#include <micro_thread/base/detail/check.h>

#include <bit>

namespace mt::detail::grpc {
namespace {

/// A yield ends the round, and so costs a send. A message is far cheaper than that.
constexpr unsigned message_weight = Scheduler::call_weight / 8;

}  // namespace

StreamingCall::StreamingCall(const SetupPointer& its_setup, const Method& method,
                             const mt::grpc::CallOptions& options)
    : StreamingRequest{its_setup, {*its_setup, method, options}},
      Exchange(request, &heard),
      key_(options.key),
      compresses_(request.gzip) {}

StreamingCall::~StreamingCall() {
  cancel();
  check(!changed_.has_waiters() && !has_room_.has_waiters(),
        "a gRPC stream was destroyed while it was in use");
}

void StreamingCall::operator delete(StreamingCall* call, std::destroying_delete_t /*tag*/) noexcept {
  if (!call->is_live() && !call->has_ended_) return;
  call->~StreamingCall();
  operator delete(static_cast<void*>(call));
}

bool StreamingCall::is_live() const noexcept {
  group().check_caller();
  return !has_ended_ && group().is_on_its_scheduler();
}

void StreamingCall::cancel() noexcept {
  if (!is_live()) return;
  stop(Error(Errc::cancelled, "call"));
  messages_ = {};
}

Result<void> StreamingCall::enter(const char* step, Deadline deadline) noexcept {
  if (!group().is_on_its_scheduler())
    return Scheduler::current() == nullptr ? no_scheduler(step) : Error(Errc::wrong_scheduler, step);
  Scheduler& scheduler = *group().group.scheduler;
  // Judged before the yield, and not by the clock, so that a timeout of zero still tries once.
  const bool is_late = std::min(deadline.time(), scheduler.running().deadline) < scheduler.recent_time();
  scheduler.yield_if_greedy(message_weight);
  if (has_ended_) return {};
  if (scheduler.running().sees_cancel()) return request.named(Error(Errc::cancelled, step).with_sent());
  if (is_late) return request.named(Error(Errc::timed_out, step).with_sent());
  return {};
}

void StreamingCall::describe(const void* self, WaitText& text) {
  const auto& call = *static_cast<const StreamingCall*>(self);
  text.subject = call.request.method.path;
  if (call.chosen_) text.subject += " at " + call.chosen_->target.address.to_string();
}

Result<void> StreamingCall::wait(LocalCondition& condition, const char* step, Deadline deadline) noexcept {
  static constexpr Subject::Kind awaited{WaitClass::backend, describe};
  const Subject subject{&awaited, this};
  const Result<void> woken = condition.wait(step, deadline, &subject);
  if (woken || has_ended_) return {};
  return request.named(woken.error().with_sent());
}

Error StreamingCall::ending(const char* step) const noexcept {
  return outcome_.value_or(
      Error(Errc::end_of_stream, step, request.method.path).with_reason("the call has ended with OK"));
}

Result<void> StreamingCall::write(const Message& message, Deadline deadline) {
  constexpr const char* step = "send a message";
  if (auto entered = enter(step, deadline); !entered) return entered;
  while (!has_ended_ && !has_closed_write_ && unsent() > enough_to_send) {
    if (auto woken = wait(has_room_, step, deadline); !woken) return woken;
  }
  OutgoingMessage outgoing;
  if (!has_ended_) {
    if (const Result<void> prepared = outgoing.prepare(message, setup->options.max_send, compresses_);
        !prepared)
      return request.named(prepared.error());
  }
  if (has_ended_) return ending(step);  // Compressing may have yielded.
  if (has_closed_write_)
    return request.named(status_error(Code::internal, step).with_reason("it comes after close_write"));
  queue(outgoing);
  return {};
}

void StreamingCall::queue(const OutgoingMessage& message) {
  if (can_move_ && kept_.size() + message.size() > most_kept) stop_keeping();
  // First, so that both get it or neither does.
  if (can_move_) kept_.reserve(std::bit_ceil(kept_.size() + message.size()));
  char* bytes = extend(message.size());
  message.write(bytes);
  if (can_move_) kept_.append({bytes, message.size()});
}

void StreamingCall::stop_keeping() noexcept {
  can_move_ = false;
  kept_ = {};
}

void StreamingCall::close_write() noexcept {
  if (!is_live() || std::exchange(has_closed_write_, true)) return;
  end();
  has_room_.notify_all();
}

void StreamingCall::on_output() {
  if (unsent() <= enough_to_send / 2) has_room_.notify_all();
}

void StreamingCall::on_messages() noexcept {
  if (!is_reading_) return;
  if (messages_.has_message() || !messages_.check_front(setup->options.max_receive))
    return changed_.notify_all();
  consume(messages_.take_consumed(true));
}

Error StreamingCall::fail_reading(const Error& why) noexcept {
  if (!has_ended_) stop(why);
  outcome_ = request.named(why.with_sent());
  messages_ = {};
  return *outcome_;
}

Result<void> StreamingCall::read_next(Message& into, Deadline deadline) {
  constexpr const char* step = "read a message";
  while (true) {
    if (const Result<void> valid = messages_.check_front(setup->options.max_receive); !valid)
      return fail_reading(valid.error());
    // The only message of a call counts once the status has come.
    if (messages_.has_message() && (request.method.server_streams || (has_ended_ && !outcome_))) break;
    if (has_ended_ && !outcome_ && messages_.size() != 0)
      return fail_reading(status_error(Code::internal, step).with_reason("the last one is cut short"));
    if (has_ended_) return ending(step);
    if (request.method.server_streams) consume(messages_.take_consumed(true));
    is_reading_ = true;
    const Result<void> woken = wait(changed_, step, deadline);
    is_reading_ = false;
    if (!woken) return woken;
  }
  if (const Result<void> taken = take_message(into, heard.was_compressed); !taken)
    return fail_reading(taken.error());
  consume(messages_.take_consumed(false));
  messages_.free_if_empty();
  return {};
}

Result<void> StreamingCall::read(Message& into, Deadline deadline) {
  constexpr const char* step = "read a message";
  Result<void> done = enter(step, deadline);
  if (!done && !group().is_on_its_scheduler()) return done;
  if (is_reading_) return Error(Errc::busy, step, request.method.path);
  if (done) done = read_next(into, deadline);
  if (done) {
    read_failure_.reset();
  } else {
    read_failure_ = done.error();
  }
  return done;
}

Result<void> StreamingCall::finish(Message& into, Deadline deadline) {
  if (group().is_on_its_scheduler()) close_write();
  return read(into, deadline);
}

Result<void> StreamingCall::status() const {
  group().check_caller();
  if (read_failure_ && *read_failure_ != Errc::end_of_stream) return *read_failure_;
  if (!has_ended_) return Error(Errc::busy, "call", request.method.path).with_reason("it has not ended");
  if (outcome_) return *outcome_;
  return {};
}

Result<void> StreamingCall::wait_for_headers(Deadline deadline) {
  constexpr const char* step = "wait for the headers";
  if (auto entered = enter(step, deadline); !entered) return entered;
  while (!has_ended_ && !has_headers_) {
    if (auto woken = wait(changed_, step, deadline); !woken) return woken;
  }
  if (outcome_ && !has_headers_) return *outcome_;
  return {};
}

}  // namespace mt::detail::grpc
