#pragma once

#include <micro_thread/postgres/internal/group.h>

namespace mt::detail::postgres {

/// What the copies of one Pool share.
class PoolState {
 public:
  /// Throws BadResult.
  explicit PoolState(const PoolOptions& options) : group_(new Group(options)) {}

  /// The present group, for a call. It binds the pool to the caller's scheduler, and fails on any other.
  [[nodiscard]] Result<GroupPointer> enter() {
    const Scheduler* current = Scheduler::current();
    if (current == nullptr || owner_.load(std::memory_order_relaxed) != current) [[unlikely]] {
      if (auto bound = bind_to_scheduler(); !bound) return bound.error();
    }
    return group_;
  }
  [[nodiscard]] Result<void> configure(const PoolOptions& options);
  [[nodiscard]] BackendStats stats() const { return group_->stats(); }

 private:
  [[nodiscard]] Result<void> bind_to_scheduler();

  std::atomic<Scheduler*> owner_{nullptr};
  GroupPointer group_;
};

/// What a Transaction holds until it ends.
class OpenTransaction {
 public:
  OpenTransaction(GroupPointer its_group, Borrowed its_session, bool its_read_only) noexcept
      : group(std::move(its_group)), borrowed(std::move(its_session)), is_read_only(its_read_only) {}
  OpenTransaction(const OpenTransaction&) = delete;
  OpenTransaction& operator=(const OpenTransaction&) = delete;
  ~OpenTransaction() {
    check(!is_busy, "a PostgreSQL Transaction was destroyed while a micro-thread used it");
  }

  GroupPointer group;
  Borrowed borrowed;
  bool is_read_only;
  bool is_busy = false;
};

}  // namespace mt::detail::postgres
