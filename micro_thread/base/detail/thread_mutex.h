#pragma once

#include <mutex>

namespace mt::detail {

/// The runtime's own mutex. Whoever holds it does not park, and the hooks never park those who wait for it:
/// they may be half way into a wait of their own.
class ThreadMutex : public std::mutex {
 public:
  ThreadMutex() noexcept { mark(*this); }

  /// For one that must be initialised as a constant. The mark is in a field that only robust mutexes use.
  static void mark(std::mutex& mutex) noexcept {
    auto& list = mutex.native_handle()->__data.__list;
    list.__next = &list;
  }
  [[nodiscard]] static bool is_marked(const pthread_mutex_t& mutex) noexcept {
    return __atomic_load_n(&mutex.__data.__list.__next, __ATOMIC_RELAXED) == &mutex.__data.__list;
  }
};

}  // namespace mt::detail
