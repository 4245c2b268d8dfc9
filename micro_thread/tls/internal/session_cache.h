#pragma once

#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/tls/internal/openssl.h>

#include <chrono>
#include <list>
#include <mutex>
#include <unordered_map>

namespace mt::detail {

/// A client's newest session with each server, for the servers that it has met most lately. Thread-safe.
class SessionCache {
 public:
  static constexpr std::size_t capacity = 1024;
  static constexpr std::chrono::hours shunning_time{1};

  /// A copy, as OpenSSL changes a session that it uses. Null if there is none.
  [[nodiscard]] Owned<SSL_SESSION> find(const std::string& server);
  void keep(const std::string& server, const SSL_SESSION& session) noexcept;
  void forget(const std::string& server) noexcept;
  /// Forgets its session, and keeps none for `shunning_time`.
  void shun(const std::string& server) noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    std::string server;
    Owned<SSL_SESSION> session{};
    Clock::time_point shunned_until = Clock::time_point::min();
  };

  /// Finds or makes it, as the newest. The caller holds the mutex.
  Entry& touch(const std::string& server);

  ThreadMutex mutex_;
  std::list<Entry> by_age_;  // The newest is last.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_server_;
};

}  // namespace mt::detail
