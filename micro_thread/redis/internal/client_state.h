#pragma once

#include <micro_thread/redis/internal/topology.h>

namespace mt::detail::redis {

/// Checks the options, and moves what the URL says into `user`, `password`, `database`, `backend.addresses`
/// and `backend.tls`.
[[nodiscard]] Result<ClientOptions> resolve_options(ClientOptions options);

/// What the copies of one Client share.
class ClientState {
 public:
  /// Throws BadResult.
  explicit ClientState(ClientOptions options);
  ClientState(const ClientState&) = delete;
  ClientState& operator=(const ClientState&) = delete;

  /// The present one, for a call. It binds the client to the caller's scheduler, and fails on any other.
  [[nodiscard]] Result<TopologyPointer> enter() {
    const Scheduler* current = Scheduler::current();
    if (current == nullptr || owner_.load(std::memory_order_relaxed) != current) [[unlikely]] {
      if (auto bound = bind_to_scheduler(); !bound) return bound.error();
    }
    return topology_;
  }
  [[nodiscard]] Result<void> configure(ClientOptions options);
  [[nodiscard]] BackendStats stats() const;

 private:
  [[nodiscard]] Result<void> bind_to_scheduler();

  std::atomic<Scheduler*> owner_{nullptr};
  TopologyPointer topology_;
};

}  // namespace mt::detail::redis
