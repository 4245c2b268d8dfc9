#pragma once

#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sync/event.h>

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

namespace mt {

/// Lets callers who want the same thing at the same time share one load of it, so that a cache miss does not
/// become a stampede. Nothing is kept once a load has ended. It is safe across schedulers, but not shared
/// between processes. It must outlive its calls.
template <class T, class Key = std::string, class Hash = std::hash<Key>>
class SingleFlight {
 public:
  /// Runs `load` in the caller, unless a load of `key` is under way: then it waits, and gives a copy of that
  /// one's value or Error, or rethrows its exception. `load` returns a `T` or a `Result<T>`.
  ///
  /// Each caller has its own deadline. If a load fails as its caller is cancelled or out of time, one of
  /// those who wait runs its own.
  template <class Load>
  [[nodiscard]] Result<T> run(const Key& key, Load&& load, Deadline deadline = {}) {
    const DeadlineScope limit(deadline);
    while (true) {
      const auto [flight, leads] = join(key);
      if (leads) return lead(key, *flight, load);
      if (auto waited = flight->ended.wait(); !waited)
        return waited.error().with_step("wait for a shared load");
      if (flight->exception) std::rethrow_exception(flight->exception);
      if (flight->result) return *flight->result;
    }
  }

  /// Later callers do not join the load that is under way. Call it after a write that this may have missed.
  void forget(const Key& key) {
    const std::lock_guard lock(mutex_);
    flights_.erase(key);
  }

 private:
  struct Flight {
    Event ended;
    std::optional<Result<T>> result;  // With no exception either, another must load.
    std::exception_ptr exception;
  };

  std::pair<std::shared_ptr<Flight>, bool> join(const Key& key) {
    const std::lock_guard lock(mutex_);
    if (const auto found = flights_.find(key); found != flights_.end()) return {found->second, false};
    return {flights_.emplace(key, std::make_shared<Flight>()).first->second, true};
  }

  // The key is a copy, as `load` may change the caller's.
  template <class Load>
  Result<T> lead(const Key key, Flight& flight, Load& load) {  // NOLINT(performance-unnecessary-value-param)
    try {
      Result<T> result = detail::invoke_as_result(load);
      if (result || check_interrupted()) flight.result.emplace(result);
      land(key, flight);
      return result;
    } catch (...) {
      if (check_interrupted()) flight.exception = std::current_exception();
      land(key, flight);
      throw;
    }
  }

  void land(const Key& key, Flight& flight) noexcept {
    {
      const std::lock_guard lock(mutex_);
      const auto found = flights_.find(key);
      if (found != flights_.end() && found->second.get() == &flight) flights_.erase(found);
    }
    flight.ended.set();
  }

  detail::ThreadMutex mutex_;
  std::unordered_map<Key, std::shared_ptr<Flight>, Hash> flights_;
};

}  // namespace mt
