#include <micro_thread/trace/internal/sender.h>

#include <micro_thread/base/internal/report.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/trace/internal/span_queue.h>

namespace mt::detail::trace {

using namespace std::chrono_literals;

constexpr Duration longest_pause = 5s;

Sender::Sender(const Settings& settings) : settings_(settings), collector_(settings) {
  task_.spawn([this] { run(); }, {.name = "span exporter"}).value();
}

void Sender::finish() {
  stopping_.set();
  SpanQueue::wake_reader();
  const bool seems_dead = (failed_at_ && now() - *failed_at_ < 2 * longest_pause) ||
                          (sending_since_ && now() - *sending_since_ > 1s);
  std::ignore = task_.wait(seems_dead ? 50ms : 500ms);
  task_.cancel_and_join();
}

void Sender::run() {
  while (!stopping_.is_set()) {
    SpanQueue::wait_for_batch(settings_.delay);
    send_next_batch();
  }
  while (check_interrupted() && send_next_batch()) {
  }
}

bool Sender::send_next_batch() try {
  const SpanQueue::Batch batch = SpanQueue::take();
  if (batch.count == 0) return false;
  const bool has_arrived = deliver(batch.spans);
  SpanQueue::count(batch.count, has_arrived);
  return has_arrived;
} catch (const std::bad_alloc&) {
  return false;
}

bool Sender::deliver(const std::string& spans) {
  const Deadline give_up = settings_.batch_timeout;
  for (Duration pause = 250ms; true; pause = std::min<Duration>(2 * pause, longest_pause)) {
    const bool is_last_try = stopping_.is_set();
    sending_since_ = now();
    const std::optional<Collector::Failure> failure =
        collector_.send(spans, std::min(give_up, Deadline(settings_.timeout)));
    sending_since_.reset();
    if (failed_at_.has_value() != failure.has_value())
      warn(failure ? "spans cannot be exported: " + failure->text : "spans are exported again");
    failed_at_ = failure ? std::optional(now()) : std::nullopt;
    if (!failure) return true;
    const Deadline again = std::max(pause, failure->retry_after);
    if (!failure->may_pass || is_last_try || give_up <= again) return false;
    std::ignore = stopping_.wait(again);
  }
}

}  // namespace mt::detail::trace
