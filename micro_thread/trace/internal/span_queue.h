#pragma once

#include <micro_thread/span/detail/span_record.h>

namespace mt::detail::trace {

/// The process's spans that have ended and not yet left, in OTLP's form. Any thread may put one in.
class SpanQueue {
 public:
  struct Batch {
    std::string spans;
    std::size_t count = 0;
  };

  /// False if it is open already.
  [[nodiscard]] static bool open(std::size_t most_spans, std::size_t batch_size);
  /// Drops what is left.
  static void close() noexcept;

  /// Drops it if the queue is full.
  static void put(const SpanRecord& span);

  /// Parks until there is a whole batch, or `wake_reader`.
  static void wait_for_batch(Duration longest);
  static void wake_reader();
  /// A whole batch, or else what there is.
  [[nodiscard]] static Batch take();
  /// For the metrics: what became of spans that were taken.
  static void count(std::size_t spans, bool have_arrived);
};

}  // namespace mt::detail::trace
