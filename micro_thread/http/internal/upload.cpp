#include <micro_thread/http/internal/upload.h>

#include <micro_thread/http/internal/body_relay.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sched/internal/scheduler.h>

namespace mt::detail::http {
namespace {

Error wrong_length(const char* reason) noexcept {
  return Error(std::errc::invalid_argument, "send").with_reason(reason);
}

}  // namespace

Upload::Upload(std::unique_ptr<Sink> sink, const Call& call, Timing timing)
    : sink_(std::move(sink)),
      timing_(timing),
      body_(call.body),
      stream_(call.stream),
      relay_(call.relay),
      left_(call.length) {
  if (!call.is_duplex) return;
  body_ = own_body_ = call.body;
  if (!relay_) stream_ = &(own_stream_ = *call.stream);
  timing_ = *call.body_timing;
}

Result<void> Upload::start() {
  Result<Task<>> child = spawn([this] { run(); }, {.name = "http upload"});
  if (!child) return child.error();
  child_ = std::move(*child);
  return {};
}

void Upload::finish() {
  if (std::exchange(is_joined_, true)) return;
  child_.join();
}

void Upload::stop() {
  is_stopping_ = true;
  child_.cancel();
  finish();
}

void Upload::run() {
  const DeadlineScope bound(timing_.deadline);
  std::exception_ptr thrown;
  try {
    if (const Result<void> sent = send_body(); !sent && !failure_) (void)blame_caller(sent.error());
  } catch (...) {
    // After a failed write or a cancel, it is only the function's way of giving up.
    if (!failure_ && !is_stopping_) thrown = std::current_exception();
    if (!failure_) (void)blame_caller(Error(Errc::threw, "send"));
  }
  is_whole_ = !failure_;
  ended_at_ = now();
  if (failure_ && (is_callers_fault_ || *failure_ == Errc::timed_out || *failure_ == Errc::cancelled))
    give_up();
  if (thrown) std::rethrow_exception(thrown);
}

void Upload::give_up() noexcept {
  if (is_stopping_) return;
  has_given_up_ = true;
  sink_->abort();
}

Result<void> Upload::send_body() {
  if (auto sent = write(body_); !sent) return sent;
  if (stream_ != nullptr) {
    const auto writer = [this](std::string_view piece) { return write(piece); };
    if (auto sent = relay_ ? relay_->copy_to(writer) : (*stream_)(writer); !sent) return sent;
  }
  if (failure_) return *failure_;  // The function ignored it.
  if (left_.value_or(0) != 0) return blame_caller(wrong_length("the body is shorter than its length"));
  return keep_failure(sink_->end(timing_.next()));
}

Result<void> Upload::write(std::string_view piece) {
  if (failure_) return fail_fairly(*failure_);
  if (left_ && piece.size() > *left_) return blame_caller(wrong_length("the body is longer than its length"));
  if (left_) *left_ -= piece.size();
  while (!piece.empty()) {
    const std::string_view slice = piece.substr(0, largest_slice);
    piece.remove_prefix(slice.size());
    if (auto sent = keep_failure(sink_->send(slice, timing_.next())); !sent) return sent;
  }
  return {};
}

Result<void> Upload::keep_failure(Result<void> sent) noexcept {
  if (!sent) failure_ = sent.error();
  return sent;
}

Error Upload::blame_caller(const Error& error) noexcept {
  is_callers_fault_ = true;
  return *(failure_ = error);
}

}  // namespace mt::detail::http
