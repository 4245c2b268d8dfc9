#pragma once

#include <micro_thread/base/detail/thread_mutex.h>
#include <pthread.h>

#include <mutex>

namespace mt::detail {

/// Holds the lock on the process's one `T`, which is never destroyed. A forked child finds it whole, and
/// calls its `after_fork` if it has one. Never hold two.
template <class T>
class PerProcess {
 public:
  PerProcess() : lock_(state().mutex) {}

  T& operator*() const noexcept { return state().value; }
  T* operator->() const noexcept { return &state().value; }

 private:
  struct State {
    ThreadMutex mutex;
    T value;
  };

  static void in_child() noexcept {
    if constexpr (requires(T& value) { value.after_fork(); }) state().value.after_fork();
    state().mutex.unlock();
  }

  static State& state() {
    static State* const one = [] {
      auto* made = new State;
      ::pthread_atfork([] { state().mutex.lock(); }, [] { state().mutex.unlock(); }, in_child);
      return made;
    }();
    return *one;
  }

  std::lock_guard<ThreadMutex> lock_;
};

}  // namespace mt::detail
