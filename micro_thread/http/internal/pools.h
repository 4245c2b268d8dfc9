#pragma once

#include <micro_thread/http/internal/pool.h>
#include <micro_thread/net/tls_connector.h>
#include <micro_thread/sched/detail/local_condition.h>

#include <unordered_map>

namespace mt::detail::http {

/// What one client's pools share: their scheduler, and the bounds on idle connections. An idle connection
/// keeps its pool and this alive, so the client must `close` it.
class Pools final : public Counted<Pools>, public Link<Pools>, Alarm {
 public:
  Pools() noexcept;

  /// Whether the caller is on its scheduler. If not, `bind_to_scheduler` must succeed before a call.
  [[nodiscard]] bool is_on_its_scheduler() const noexcept {
    const Scheduler* current = Scheduler::current();
    return current != nullptr && owner_.load(std::memory_order_relaxed) == current;
  }
  [[nodiscard]] bool is_on_another_scheduler() const noexcept {
    return owner_.load() != nullptr && !is_on_its_scheduler();
  }
  [[nodiscard]] Result<void> bind_to_scheduler();
  /// It also retires the pools that `find` made, as those may have been dialled with other options.
  void configure(std::size_t max_idle, Duration idle_timeout) noexcept;
  /// Closes the idle connections, and those that come back later.
  void close() noexcept;
  void on_scheduler_end() noexcept;
  [[nodiscard]] bool is_open() const noexcept { return scheduler_ != nullptr; }

  /// The pool of an origin that is called without the call policy. It lasts while it is in use.
  [[nodiscard]] boost::intrusive_ptr<Pool> find(const std::string& key, Pool::Limits limits,
                                                Pool::Expectation expectation);
  /// Closes the connection that has been idle longest. False if none is idle, or the wait for it fails.
  [[nodiscard]] bool free_descriptor(Deadline deadline) noexcept;

  /// For https with no TLS options. It is made when it is first needed, and keeps the sessions to resume.
  TlsConnector default_tls;

 private:
  friend class Pool;

  void forget(const Pool& pool) noexcept;
  void on_idle(KeptConnection& connection) noexcept;
  void on_busy(KeptConnection& connection) noexcept {
    connection.Link<Pools>::unlink();
    --idle_count_;
  }
  void expire() noexcept;

  std::atomic<const void*> owner_{nullptr};  // Its scheduler; or itself, once that has ended.
  Scheduler* scheduler_ = nullptr;           // Null once it is closed.
  std::size_t max_idle_ = 0;
  Duration idle_timeout_{};
  std::size_t idle_count_ = 0;
  List<KeptConnection, Pools> idle_by_age_;
  LocalCondition shared_closed_;
  std::unordered_map<std::string_view, Pool*> by_key_;
};

}  // namespace mt::detail::http
