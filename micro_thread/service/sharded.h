#pragma once

#include <micro_thread/sched/current.h>
#include <micro_thread/service/scheduler_threads.h>

namespace mt {

/// One `State` on each of some schedulers, touched only there, so it needs no lock. Calls on one shard
/// interleave wherever they wait. Any thread may use it. The threads must outlive it, and not move.
template <class State>
class Sharded {
 public:
  /// Makes each shard on its own scheduler, with `make(index)`.
  template <std::invocable<std::size_t> Make>
  [[nodiscard]] static Result<Sharded> create(const SchedulerThreads& threads, Make make) {
    Sharded sharded(threads);
    for (std::size_t index = 0; index < threads.size(); ++index) {
      // Not make_unique: this way a State that cannot move is made in place.
      auto shard = threads.run_on(index, [&] { return std::unique_ptr<State>(new State(make(index))); });
      if (!shard) return shard.error();
      sharded.shards_.push_back(std::move(*shard));
    }
    return sharded;
  }

  [[nodiscard]] static Result<Sharded> create(const SchedulerThreads& threads) {
    return create(threads, [](std::size_t) { return State(); });
  }

  Sharded(Sharded&&) noexcept = default;
  /// Destroys each shard on its scheduler, or here if that has stopped. No call may be under way.
  ~Sharded() {
    const Shield shield;
    for (std::size_t index = 0; index < shards_.size(); ++index) {
      std::unique_ptr<State>& shard = shards_[index];
      if (threads_->current_index() == index || threads_->run_on(index, [&] { shard.reset(); })) continue;
      // NOLINTNEXTLINE(bugprone-unused-return-value): a leak is better than a race with its scheduler
      if (!threads_->wait_until_stopped()) (void)shard.release();
    }
  }

  /// The number of shards.
  [[nodiscard]] std::size_t size() const noexcept { return shards_.size(); }

  /// The shard of `key`, by `std::hash`. All kinds of string agree.
  template <class Key>
  [[nodiscard]] std::size_t owner_of(const Key& key) const {
    using Hashed =
        std::conditional_t<std::is_convertible_v<const Key&, std::string_view>, std::string_view, Key>;
    // Mixed, as an integer is its own hash, and keys often share their low bits.
    return (std::uint64_t{std::hash<Hashed>()(key)} * 0x9e3779b97f4a7c15U >> 32U) % size();
  }

  /// Calls `work(state)` on the shard that owns `key`, as `SchedulerThreads::run_on` does.
  template <class Key, class F>
  [[nodiscard]] ResultOf<F&, State&> call(const Key& key, F&& work, Deadline deadline = {}) const {
    return call_shard(owner_of(key), work, deadline);
  }

  /// Like `call`, on the shard of that number.
  template <class F>
  [[nodiscard]] ResultOf<F&, State&> call_shard(std::size_t index, F&& work, Deadline deadline = {}) const {
    return threads_->run_on(index, [&] { return detail::invoke_as_result(work, *shards_[index]); }, deadline);
  }

 private:
  explicit Sharded(const SchedulerThreads& threads) noexcept : threads_(&threads) {}

  const SchedulerThreads* threads_;
  std::vector<std::unique_ptr<State>> shards_;
};

}  // namespace mt
