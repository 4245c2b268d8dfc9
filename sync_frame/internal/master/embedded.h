#pragma once

#include <micro_thread/service/scheduler_threads.h>
#include <micro_thread/sync/mutex.h>
#include <sync_frame/internal/master/master.h>

namespace mt::detail::frame {

/// A server inside a larger program: a Master on a thread of its own. Any other thread may use it.
class Embedded {
 public:
  /// Returns once it serves. Throws.
  explicit Embedded(Blueprint& blueprint);
  Embedded(const Embedded&) = delete;
  Embedded& operator=(const Embedded&) = delete;
  ~Embedded() { stop(); }

  void reload();
  void stop();

 private:
  void on_own_thread(FunctionRef<void()> work);

  SchedulerThreads thread_;

  // Only that thread touches these.
  Mutex turn_;
  std::optional<LogScope> log_;
  std::optional<Master> master_;
};

}  // namespace mt::detail::frame
