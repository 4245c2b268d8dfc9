#pragma once

#include <micro_thread/net/internal/ring.h>
#include <micro_thread/net/io_stats.h>
#include <micro_thread/sched/internal/scheduler.h>

namespace mt::detail {

/// The socket calls that wait for the end of a scheduler's round, to be made together.
/// A caller withdraws one by unlinking it.
class Batch final : public Attachment, RoundHook {
 public:
  explicit Batch(Scheduler& scheduler);
  ~Batch() override { unlink(); }

  /// Whether a call whose socket is ready gains by waiting for company.
  [[nodiscard]] bool worth_joining(const IoCall& call) const noexcept {
    return ring_ != nullptr && call.can_batch() && !(scheduler_.running_alone() && calls_.empty());
  }

  void add(IoCall& call) noexcept {
    calls_.push_back(call);
    scheduler_.at_round_end(*this);
  }

  /// Makes the call by itself, and tells its socket.
  void make_now(IoCall& call) noexcept;

  [[nodiscard]] IoStats stats() const noexcept;

 private:
  void on_round_end() noexcept override;
  void make_together(std::span<IoCall* const> calls) noexcept;

  Scheduler& scheduler_;
  std::unique_ptr<Ring> ring_;
  List<IoCall, Batch> calls_;
  std::array<IoCall*, Ring::capacity> taken_{};
  IoStats stats_;
};

}  // namespace mt::detail
