#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>

#include <optional>
#include <string>

namespace mt {

/// The options of a scheduler trace.
struct TraceOptions {
  /// Each scheduler keeps its latest events, of 80 bytes each: from 1 to 2^24 of them.
  std::size_t events = 65536;
};

/// While it lives, every scheduler of the process records its runs, wake-ups and messages.
class Trace {
 public:
  /// Fails with `Errc::busy` if another is under way.
  [[nodiscard]] static Result<Trace> start(const TraceOptions& options = {});

  Trace(Trace&& other) noexcept : began_(std::exchange(other.began_, std::nullopt)) {}
  Trace& operator=(Trace other) noexcept {
    began_.swap(other.began_);
    return *this;
  }
  ~Trace();

  /// Ends it, and gives a JSON array in Chrome's trace event format, which Perfetto opens. The arrays of
  /// several processes may be joined. It parks a micro-thread, whatever its deadline, or blocks a plain
  /// thread.
  [[nodiscard]] Result<std::string> finish();

 private:
  explicit Trace(TimePoint began) noexcept : began_(began) {}

  std::optional<TimePoint> began_;
};

}  // namespace mt
