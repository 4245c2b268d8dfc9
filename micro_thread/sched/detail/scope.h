#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/detail/list.h>
#include <micro_thread/base/result.h>
#include <micro_thread/sched/spawn_options.h>

#include <cstddef>
#include <cstdint>

namespace mt::detail {

class Scheduler;
struct MicroThread;
class Scope;

/// What a new micro-thread runs. An exception that leaves it ends the process.
struct Job {
  static constexpr std::size_t no_index = SIZE_MAX;

  void (*run)(void* argument, std::size_t index);
  void* argument;
  std::size_t index = no_index;
};

/// Micro-threads that are awaited and cancelled together. Every micro-thread but the first is in one.
/// While it has members, it hangs under the micro-thread that started them, and belongs to that scheduler.
class Scope : public Link<Scope> {
 public:
  enum class Kind : std::uint8_t {
    joined,       ///< Members inherit the spawner's deadline, locals and cancellation.
    independent,  ///< Members inherit nothing.
  };

  explicit Scope(Kind kind = Kind::joined) noexcept : kind_(kind) {}

  /// Queues a new member.
  [[nodiscard]] Result<void> start(const Job& job, const SpawnOptions& options);

  /// Parks until at most `remaining` members are left. The caller's cancel goes to them instead of ending the
  /// wait. False if they can never end, because their scheduler abandoned them or belongs to the parent
  /// process.
  bool join(std::size_t remaining = 0) noexcept;

  /// Parks until at most `remaining` members are left, or the caller is interrupted.
  [[nodiscard]] Result<void> wait(Deadline deadline, std::size_t remaining = 0) noexcept;
  /// As `remaining`: the wait ends when any member does.
  static constexpr std::size_t any_end = SIZE_MAX;

  /// Cancels the members and their descendants, and any that join before the scope is next empty.
  void cancel() noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] const MicroThread* owner() const noexcept { return owner_; }
  /// The member that is the caller or its ancestor, if there is one.
  [[nodiscard]] MicroThread* member_above_caller() const noexcept;

  /// Lets a cancellation through that `owner`'s shield was holding back.
  void on_shield_end(const MicroThread& owner) noexcept;

 private:
  friend class Scheduler;

  /// Whether the caller may touch the members. Aborts if their scheduler runs on another thread.
  [[nodiscard]] bool reachable() const noexcept;

  List<MicroThread, MicroThread> members_;
  std::size_t size_ = 0;
  Scheduler* scheduler_ = nullptr;
  MicroThread* owner_ = nullptr;
  MicroThread* waiter_ = nullptr;
  std::size_t wake_at_ = 0;
  std::uint16_t shields_ = 0;  // The owner's shields that cover the members.
  Kind kind_;
  bool cancelled_ = false;
};

/// Queues a micro-thread that nobody joins.
[[nodiscard]] Result<void> start_detached(const Job& job, const SpawnOptions& options);

}  // namespace mt::detail
