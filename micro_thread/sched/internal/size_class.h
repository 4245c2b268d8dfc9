#pragma once

#include <micro_thread/sched/internal/micro_thread.h>

#include <deque>

namespace mt::detail {

inline constexpr std::size_t smallest_stack = std::size_t{16} * 1024;
inline constexpr std::size_t largest_stack = std::size_t{1} << 30U;

/// Every micro-thread record with one stack size. The idle ones are warm (their stacks hold memory) or cold.
class SizeClass {
 public:
  /// Fails, naming the bound, if no stack may have this size.
  static Result<void> check_size(std::size_t stack_size) noexcept;

  /// Each new record goes to the head of the chain at `newest`.
  SizeClass(std::size_t stack_size, MicroThread*& newest);

  [[nodiscard]] std::size_t stack_size() const noexcept { return stack_size_; }
  [[nodiscard]] std::size_t warm() const noexcept { return warm_count_; }

  /// Makes sure that `count` calls of `take` can follow.
  [[nodiscard]] Result<void> warm_up(std::size_t count);

  /// The record that was used last, as its stack is the likeliest to be in the cache.
  [[nodiscard]] MicroThread& take() noexcept {
    untouched_ = std::min(untouched_, --warm_count_);
    return *std::exchange(warm_, warm_->next);
  }

  /// Takes `count` records, at least one, and passes each to `prepare`. Returns the ends of their chain.
  [[nodiscard]] std::pair<MicroThread*, MicroThread*> take(std::size_t count, auto prepare) noexcept {
    untouched_ = std::min(untouched_, warm_count_ -= count);
    MicroThread* const head = warm_;
    MicroThread* tail = head;
    for (prepare(*tail); --count != 0; prepare(*tail)) tail = tail->next;
    warm_ = std::exchange(tail->next, nullptr);
    return {head, tail};
  }

  void put(MicroThread& thread) noexcept {
    thread.next = std::exchange(warm_, &thread);
    ++warm_count_;
  }

  /// Takes the memory from some of the stacks past `keep` that no one needed in this period. Returns false
  /// if more are left; otherwise a new period begins.
  bool trim(std::size_t keep) noexcept;

 private:
  std::size_t stack_size_;
  MicroThread*& newest_;
  MicroThread* warm_ = nullptr;
  std::size_t warm_count_ = 0;
  std::size_t untouched_ = 0;  // The lowest warm count of this period.
  MicroThread* cold_ = nullptr;
  StackArena arena_;
  std::deque<MicroThread> all_;
};

}  // namespace mt::detail
