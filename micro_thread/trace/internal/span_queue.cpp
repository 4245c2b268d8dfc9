#include <micro_thread/trace/internal/span_queue.h>

#include <micro_thread/base/internal/per_process.h>
#include <micro_thread/diag/metrics.h>
#include <micro_thread/sync/event.h>
#include <micro_thread/trace/internal/otlp.h>

#include <deque>

namespace mt::detail::trace {
namespace {

constexpr std::size_t most_queued_bytes = std::size_t{16} << 20U;
constexpr std::size_t most_batch_bytes = std::size_t{3} << 20U;  // gRPC servers take 4 MiB by default.

struct Queued {
  /// The exporter's thread is not in the child.
  void after_fork() noexcept {
    Tracing::sink = nullptr;
    most_spans = 0;
    spans.clear();
    bytes = 0;
    std::construct_at(&has_batch);
  }
  [[nodiscard]] bool is_whole_batch() const noexcept {
    return spans.size() >= batch_size || bytes >= most_batch_bytes;
  }

  std::size_t most_spans = 0;  ///< Zero while it is closed.
  std::size_t batch_size = 0;
  std::deque<std::string> spans;
  std::size_t bytes = 0;
  Event has_batch;
};

/// It lasts for ever, and has a lock of its own.
Event& batch_event() { return PerProcess<Queued>()->has_batch; }

bool has_room() {
  const PerProcess<Queued> queue;
  return queue->spans.size() < queue->most_spans;
}

}  // namespace

bool SpanQueue::open(std::size_t most_spans, std::size_t batch_size) {
  count(0, true);  // So that both series exist, and `close` need not make them.
  const PerProcess<Queued> queue;
  if (queue->most_spans != 0) return false;
  queue->most_spans = most_spans;
  queue->batch_size = batch_size;
  return true;
}

void SpanQueue::close() noexcept {
  std::size_t lost = 0;
  {
    const PerProcess<Queued> queue;
    lost = queue->spans.size();
    queue->spans.clear();
    queue->most_spans = queue->bytes = 0;
  }
  count(lost, false);
}

void SpanQueue::put(const SpanRecord& span) {
  if (!has_room()) return count(1, false);
  std::string encoded = encode_span(span);
  bool fits = false;
  bool completes_batch = false;
  {
    const PerProcess<Queued> queue;
    const std::size_t size = encoded.size();
    fits = queue->spans.size() < queue->most_spans && size <= most_batch_bytes &&
           queue->bytes + size <= most_queued_bytes;
    if (fits) {
      const bool was_whole = queue->is_whole_batch();
      queue->spans.push_back(std::move(encoded));
      queue->bytes += size;
      completes_batch = !was_whole && queue->is_whole_batch();
    }
  }
  if (!fits) count(1, false);
  if (completes_batch) wake_reader();
}

void SpanQueue::wait_for_batch(Duration longest) {
  Event& event = batch_event();
  if (const bool is_whole = PerProcess<Queued>()->is_whole_batch(); !is_whole)
    std::ignore = event.wait(longest);
  event.reset();
}

void SpanQueue::wake_reader() { batch_event().set(); }

SpanQueue::Batch SpanQueue::take() {
  std::vector<std::string> taken;
  {
    const PerProcess<Queued> queue;
    taken.reserve(std::min(queue->spans.size(), queue->batch_size));
    for (std::size_t bytes = 0; !queue->spans.empty() && taken.size() < queue->batch_size;
         queue->spans.pop_front()) {
      bytes += queue->spans.front().size();
      if (bytes > most_batch_bytes) break;
      queue->bytes -= queue->spans.front().size();
      taken.push_back(std::move(queue->spans.front()));
    }
  }
  Batch batch{{}, taken.size()};
  for (const std::string& span : taken) batch.spans += span;
  return batch;
}

void SpanQueue::count(std::size_t spans, bool have_arrived) {
  static const Counter exported("mt_spans_exported_total", "Spans that the collector took");
  static const Counter dropped("mt_spans_dropped_total",
                               "Spans lost to a full queue or to the collector's failure");
  (have_arrived ? exported : dropped).add(spans);
}

}  // namespace mt::detail::trace
