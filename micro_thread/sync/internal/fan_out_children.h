#pragma once

#include <micro_thread/base/function_ref.h>
#include <micro_thread/sched/internal/spawn_siblings.h>

#include <exception>

namespace mt::detail {

/// Joined children that all run one function, each on its own argument.
class FanOutChildren {
 public:
  FanOutChildren(Scheduler& scheduler, FunctionRef<void(std::size_t)> run) noexcept
      : scheduler_(scheduler), run_(run) {}

  /// The caller has reserved a stack for it.
  void start(std::size_t argument) noexcept { scheduler_.spawn_reserved(scope_, {run_one, this, argument}); }
  /// The same for `count` of them. Each call of `next_argument` gives one's.
  void start_many(std::size_t count, auto next_argument) noexcept {
    scheduler_.spawn_siblings(scope_, {run_one, this, 0}, count, next_argument);
  }

  [[nodiscard]] bool idle() const noexcept { return scope_.size() == 0; }
  void wait_until_at_most(std::size_t running) noexcept { scope_.join(running); }

  /// Waits for all, then rethrows the exception of the first-started child that threw.
  void join() {
    scope_.join();
    if (exception_) std::rethrow_exception(exception_);
  }

 private:
  static void run_one(void* self, std::size_t argument) {
    auto& children = *static_cast<FanOutChildren*>(self);
    try {
      children.run_(argument);
    } catch (...) {
      const std::uint64_t id = children.scheduler_.running().id;
      if (children.exception_ && children.thrower_ < id) return;
      children.exception_ = std::current_exception();
      children.thrower_ = id;
    }
  }

  Scheduler& scheduler_;
  FunctionRef<void(std::size_t)> run_;
  Scope scope_;
  std::exception_ptr exception_;
  std::uint64_t thrower_ = 0;
};

}  // namespace mt::detail
