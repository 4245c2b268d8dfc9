#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/detail/thread_mutex.h>

#include <array>
#include <memory>
#include <mutex>
#include <vector>

namespace mt::detail {

class Listing;

/// What made a micro-thread runnable. Times in a trace are real, also under virtual time.
struct Waker {
  enum class Kind : std::uint8_t { none, micro_thread, event, timer };

  TimePoint time;
  int os_thread = 0;  ///< Zero for the scheduler's own.
  Kind kind = Kind::none;
};

struct TraceEvent {
  enum class Kind : std::uint8_t { run, send, receive };

  TimePoint begin{};
  TimePoint end{};
  Waker waker{};
  const void* subject = nullptr;  ///< The mailbox, or the literal that says how the run ended.
  std::uint64_t number = 0;       ///< The message's position, or the micro-thread's id.
  Kind kind = Kind::run;
  std::array<char, 31> name{};  ///< Ends at a zero, if it is shorter.
};

/// The latest events of one scheduler. Its lock is contended once, when the trace ends.
class TraceRing {
 public:
  /// Starts a trace in which each scheduler keeps `capacity` events. False if one is under way.
  [[nodiscard]] static bool begin_all(std::size_t capacity);
  [[nodiscard]] static std::vector<std::shared_ptr<TraceRing>> end_all() noexcept;
  /// A ring in the trace that is under way. Null if there is none, or no room.
  [[nodiscard]] static std::shared_ptr<TraceRing> join(std::shared_ptr<Listing> scheduler) noexcept;

  TraceRing(std::shared_ptr<Listing> its_scheduler, std::size_t capacity);

  void add(const TraceEvent& event) noexcept;
  /// Gives the events, oldest first, and takes no more.
  [[nodiscard]] std::vector<TraceEvent> close() noexcept;

  const std::shared_ptr<Listing> scheduler;

 private:
  ThreadMutex mutex_;
  std::vector<TraceEvent> events_;
  std::size_t capacity_;
  std::size_t oldest_ = 0;
};

}  // namespace mt::detail
