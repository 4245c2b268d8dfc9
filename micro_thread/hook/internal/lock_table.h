#pragma once

// Which pthread locks are held by micro-threads that are parked, and which micro-threads wait for a lock or a
// condition variable. All goes by address, so the objects stay libc's own, and plain threads share them.
// Nothing here calls malloc, whose own locks are hooked too.

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/detail/list.h>
#include <micro_thread/base/internal/thread_local.h>

#include <array>
#include <atomic>
#include <cstdint>

namespace mt::detail {
class Scheduler;
class Waiter;
}  // namespace mt::detail

#pragma GCC visibility push(hidden)

namespace mt::detail::hook {

inline constexpr unsigned listed_bits = 14;
/// How many entries the table has for the addresses that hash to each place.
inline constinit std::array<std::atomic<std::uint32_t>, 1U << listed_bits> listed{};

[[nodiscard]] inline std::size_t place_of(const void* address) noexcept {
  return reinterpret_cast<std::uintptr_t>(address) * 0x9e3779b97f4a7c15U >> (64 - listed_bits);
}

/// False only if the table has nothing for it. That is all that code outside a scope asks.
[[nodiscard]] inline bool may_be_listed(const void* address) noexcept {
  return listed[place_of(address)].load(std::memory_order_relaxed) != 0;
}

/// What the running micro-thread has taken since it last parked.
struct NewHolds {
  static constexpr unsigned most = 8;

  std::array<const void*, most> locks;
  std::array<bool, most> are_shared;
  unsigned count;
};
inline MT_THREAD_LOCAL NewHolds new_holds{};

[[nodiscard]] inline bool has_new_holds() noexcept { return new_holds.count != 0; }

/// Before anything is listed.
void prepare_lock_table() noexcept;

/// The running micro-thread has taken a lock. It is listed only if that one parks before it lets go.
void note_hold(const void* lock, bool is_shared) noexcept;
/// Just before any thread unlocks.
void forget_hold(const void* lock) noexcept;
/// At a switch.
void list_holds(bool micro_thread_has_ended) noexcept;

struct Standing {
  bool is_mine = false;
  bool is_held_here = false;  ///< By another micro-thread of this scheduler.
  bool is_held_elsewhere = false;
  bool has_queue = false;
};
[[nodiscard]] Standing standing_of(const void* lock) noexcept;

/// The running micro-thread's place in the queue of one address.
class QueuePlace : public Link<QueuePlace> {
 public:
  explicit QueuePlace(const void* address) noexcept;
  ~QueuePlace() { leave(); }

  enum class Rank : std::uint8_t { first, first_of_its_scheduler, later };
  [[nodiscard]] Rank rank() const noexcept;
  /// Parks until it is woken, or until `limit`. Neither a cancel nor the micro-thread's deadline ends that.
  void wait(Deadline limit, const char* call) noexcept;
  /// Gives whether a notification had taken it out of the queue.
  bool leave() noexcept;

  /// For a lock: the first keeps its place while it tries.
  static void wake_first(const void* address) noexcept;
  /// For a condition variable: takes the first or all out of the queue.
  static void notify(const void* address, bool all) noexcept;

  /// Whether the next in line is woken when this one leaves.
  bool passes_turn = false;

 private:
  friend Standing standing_of(const void* lock) noexcept;

  [[nodiscard]] static QueuePlace* first_of(const void* address, const Scheduler* only = nullptr) noexcept;
  void wake() noexcept;
  void take_out() noexcept;

  const void* address_;
  const Scheduler* scheduler_;
  Waiter* waiter_ = nullptr;
  bool is_woken_ = false;
  bool has_left_ = false;
};

}  // namespace mt::detail::hook

#pragma GCC visibility pop
