#pragma once

#include <micro_thread/sync/event.h>
#include <sync_frame/internal/log/throttle.h>
#include <sync_frame/internal/serve/counters.h>
#include <sync_frame/internal/serve/hook_list.h>

#include <vector>

namespace mt::detail::frame {

struct MemoryUse {
  [[nodiscard]] std::size_t total() const noexcept { return requests + input + output; }
  /// What closing the connection frees at once.
  [[nodiscard]] std::size_t buffers() const noexcept { return input + output; }

  std::size_t requests = 0;  ///< Those that are whole.
  std::size_t input = 0;
  std::size_t output = 0;
};

/// A connection, as the budget sees it.
class MemoryAccount : public Hook<MemoryAccount>, public Hook<MemoryUse> {
 public:
  /// What it waited for may be there. Safe in the scheduler's loop.
  virtual void on_memory() noexcept = 0;
  /// The bytes that it has read and sent so far, if it waits for its client to send or read more.
  [[nodiscard]] virtual std::optional<std::uint64_t> progress() const noexcept = 0;
  /// Closes it, which may destroy it.
  virtual void drop() = 0;
  [[nodiscard]] virtual std::string client_name() const = 0;

  [[nodiscard]] bool waits_to_read() const noexcept { return waits_ == Waits::to_read; }
  [[nodiscard]] bool waits_to_start() const noexcept { return waits_ == Waits::to_start; }
  [[nodiscard]] bool has_grant() const noexcept { return has_grant_; }

 protected:
  MemoryAccount() = default;
  ~MemoryAccount() = default;

 private:
  friend class MemoryBudget;
  enum class Waits : std::uint8_t { no, to_read, to_start };

  MemoryUse use_;
  std::size_t amount_ = 0;  // Its grant, or what it waits for.
  std::uint64_t progress_ = 0;
  std::uint32_t seen_in_sweep_ = 0;
  Waits waits_ = Waits::no;
  bool has_grant_ = false;
};

/// One worker's part in `limits.memory`. docs/overload.md says what happens as the server comes near it.
/// memory_budget.cpp has the counting and the waiting, and memory_relief.cpp what frees memory.
class MemoryBudget {
 public:
  explicit MemoryBudget(const WorkerCounters& counters) noexcept;

  void set_limit(std::size_t limit, std::size_t largest_request) noexcept;

  void open(MemoryAccount& account) noexcept { accounts_.push_back(account); }
  /// It waits for nothing any more, and cannot be dropped. It may still `count`.
  void close(MemoryAccount& account) noexcept;
  void count(MemoryAccount& account, const MemoryUse& use) noexcept {
    own_.input += use.input - account.use_.input;
    own_.output += use.output - account.use_.output;
    count_requests(use.requests - account.use_.requests);
    account.use_ = use;
  }
  /// `change` may have wrapped around.
  void count_requests(std::size_t change) noexcept {
    own_.requests += change;
    if (own_.total() - published_ + step_ > 2 * step_) publish();
  }

  /// Whether the server holds so much that connections must ask before they read or parse.
  [[nodiscard]] bool is_tight() const noexcept { return is_tight_ || row_.warned.get() != 0; }
  /// Whether it may go on with a request that has `announced` its size, or not if that is zero. If it may
  /// not, it waits in line for a grant.
  [[nodiscard]] bool may_read(MemoryAccount& account, std::size_t announced) noexcept;
  /// For a request that has all the `bytes` that it needs. A large one gets a grant at any level: to keep it
  /// waiting would save nothing, and only its end frees that memory.
  void let_finish(MemoryAccount& account, std::size_t bytes) noexcept;
  void end_grant(MemoryAccount& account) noexcept {
    if (account.has_grant_) take_back_grant(account);
  }
  /// Whether a handler may start that is expected to add `bytes`. If not, the account waits in line.
  [[nodiscard]] bool may_start(MemoryAccount& account, std::size_t bytes) noexcept;
  struct Reservation {
    std::size_t bytes = 0;
    std::uint32_t generation = 0;
  };
  /// Sets that much aside while the handler runs.
  [[nodiscard]] Reservation expect(std::size_t bytes) noexcept;
  void release(Reservation reservation) noexcept;

  [[nodiscard]] bool is_full() const noexcept { return is_tight_ && held() > share(15); }
  /// Closes the greediest connections if it is full. Not in the scheduler's loop.
  void enforce() {
    if (is_full() && own_.total() >= next_enforcement_) drop_greediest(share(14));
  }

  /// Watches the other workers, closes stalled connections and gives memory back, until it is cancelled.
  void run();

 private:
  using Line = HookList<MemoryAccount, MemoryUse>;

  [[nodiscard]] std::size_t share(std::size_t sixteenths) const noexcept { return limit_ / 16 * sixteenths; }
  [[nodiscard]] std::size_t held() const noexcept { return others_.held + own_.total(); }
  [[nodiscard]] std::size_t allowance() const noexcept;
  [[nodiscard]] bool can_grant(std::size_t bytes) const noexcept;
  [[nodiscard]] bool can_start(std::size_t bytes) const noexcept;
  void grant(MemoryAccount& account) noexcept;
  void take_back_grant(MemoryAccount& account) noexcept;
  void join(Line& line, MemoryAccount& account, MemoryAccount::Waits waits) noexcept;
  void leave_line(MemoryAccount& account) noexcept;
  void publish() noexcept;
  void look_at_others() noexcept;
  void serve_lines() noexcept;

  void bound_allocators_hoard() const noexcept;
  void write_off_stale_reservations() noexcept;
  void drop_greediest(std::size_t down_to);
  void drop_stalled();
  void drop(MemoryAccount& account, const char* why);
  void give_back_after_burst();
  void give_back();

  std::span<MemoryCounters> rows_;
  MemoryCounters& row_;
  std::size_t limit_ = 0;
  std::size_t grant_size_ = 0;
  std::size_t step_ = 0;  // A change of this much is published.

  MemoryUse own_;
  std::size_t published_ = 0;
  std::size_t granted_ = 0;
  std::size_t expected_ = 0;
  std::uint32_t generation_ = 0;  // Reservations of earlier ones have been written off.
  unsigned sweeps_without_release_ = 0;
  bool reserves_ = true;
  struct {
    std::size_t held, granted, expected, peak;
  } others_{};
  bool is_tight_ = false;

  HookList<MemoryAccount, MemoryAccount> accounts_;
  Line readers_;
  Line starters_;
  std::size_t waiting_ = 0;
  bool has_granted_ = false;  // Since the last sweep.
  std::uint32_t sweep_ = 1;
  std::size_t next_enforcement_ = 0;

  std::size_t peak_ = 0;
  std::size_t recent_peak_ = 0;
  std::size_t freed_ = 0;  // Since it last gave memory back.
  bool is_watching_ = false;
  Event pressure_;
  Throttle drops_{log::Level::warning};
};

}  // namespace mt::detail::frame
