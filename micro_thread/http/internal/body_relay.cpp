#include <micro_thread/http/internal/body_relay.h>

#include <micro_thread/http/internal/upload.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sched/internal/scheduler.h>

namespace mt::detail::http {

BodyRelay::BodyRelay(const Call& call) : stream_(call.stream) {
  if (call.is_duplex) stream_ = &(own_stream_ = *call.stream);
}

// The cancel alone would not reach a function that writes under a Shield.
BodyRelay::~BodyRelay() {
  failure_ = Error(Errc::cancelled, "send");
  changed_.notify_all();
}

Result<void> BodyRelay::start(TimePoint deadline) {
  Result<Task<>> child = spawn([this, deadline] { run(deadline); }, {.name = "http body"});
  if (!child) return child.error();
  child_ = std::move(*child);
  return {};
}

void BodyRelay::run(TimePoint deadline) noexcept {
  const DeadlineScope bound(deadline);
  try {
    const Result<void> written = (*stream_)([this](std::string_view piece) { return take(piece); });
    if (!written && !failure_) failure_ = written.error();
  } catch (...) {
    // After a failed write, it is only the function's way of giving up.
    if (!failure_) thrown_ = std::current_exception();
  }
  has_ended_ = true;
  changed_.notify_all();
}

Result<void> BodyRelay::take(std::string_view piece) {
  while (!failure_ && !piece.empty()) {
    if (next_ == slices_.size()) {
      piece.remove_prefix(slices_.emplace_back(piece.substr(0, Upload::largest_slice)).size());
      changed_.notify_all();
    } else if (const Result<void> woken = changed_.wait("send"); !woken) {
      failure_ = woken.error();
    }
  }
  return failure_ ? fail_fairly(*failure_) : Result<void>();
}

Result<void> BodyRelay::check_rewind() const noexcept {
  if (held_ <= most_kept) return {};
  return Error(std::errc::connection_reset, "send")
      .with_reason("the server turned the request away, and too much of its body had gone to send it again")
      .with_limit(most_kept);
}

Result<void> BodyRelay::copy_to(mt::http::BodyWriter write) {
  if (auto rewinds = check_rewind(); !rewinds) return rewinds;
  next_ = held_ = 0;
  while (next_ != slices_.size() || !has_ended_) {
    if (next_ == slices_.size()) {
      if (auto woken = changed_.wait("send"); !woken) return woken;
      continue;
    }
    if (auto written = write(slices_[next_]); !written) return written;
    held_ += slices_[next_++].capacity();
    if (held_ > most_kept) {
      for (; next_ != 0; --next_) slices_.pop_front();
    }
    changed_.notify_all();
  }
  if (thrown_) std::rethrow_exception(thrown_);
  return failure_ ? *failure_ : Result<void>();
}

}  // namespace mt::detail::http
