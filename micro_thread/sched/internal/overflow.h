#pragma once

#include <micro_thread/context/internal/stack.h>

#include <optional>

namespace mt::detail {

/// While it lives, a stack overflow on this thread is reported with the micro-thread's name. The fault then
/// goes on to whatever handled SIGSEGV before.
class OverflowReporter {
 public:
  OverflowReporter() = default;
  OverflowReporter(const OverflowReporter&) = delete;
  OverflowReporter& operator=(const OverflowReporter&) = delete;
  ~OverflowReporter() { close(); }

  [[nodiscard]] Result<void> open();
  void close() noexcept;

 private:
  std::optional<StackArena> signal_stack_;  // Empty if the thread had one already.
};

}  // namespace mt::detail
