#include <micro_thread/redis/internal/client_state.h>

#include <micro_thread/base/detail/check.h>
#include <micro_thread/redis/internal/cluster/cluster.h>

namespace mt::detail::redis {
namespace {

TopologyPointer make_topology(const ClientOptions& options) {
  return options.cluster ? make_cluster(options) : make_standalone(options);
}

bool can_share_connections(const ClientOptions& one, const ClientOptions& other) noexcept {
  return std::tie(one.url, one.user, one.password, one.database, one.cluster) ==
         std::tie(other.url, other.user, other.password, other.database, other.cluster);
}

}  // namespace

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): it cannot follow a reference count
ClientState::ClientState(ClientOptions options)
    : topology_(make_topology(resolve_options(std::move(options)).value())) {}
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

Result<void> ClientState::bind_to_scheduler() {
  Scheduler* current = Scheduler::current();
  if (current == nullptr) return no_scheduler("call");
  if (Scheduler* nobody = nullptr; !owner_.compare_exchange_strong(nobody, current))
    return Error(Errc::wrong_scheduler, "call");
  return {};
}

Result<void> ClientState::configure(ClientOptions options) try {
  const Scheduler* owner = owner_.load();
  if (owner != nullptr && owner != Scheduler::current())
    return Error(Errc::wrong_scheduler, "configure a Redis client");
  ClientOptions changed = resolve_options(std::move(options)).value();
  if (can_share_connections(changed, topology_->settings)) {
    const TopologyPointer kept = topology_;
    kept->reconfigure(changed).value();
    kept->settings = std::move(changed);
    return {};
  }
  const TopologyPointer before = std::exchange(topology_, make_topology(changed));
  topology_->main_node().take_counters(before->main_node());
  before->replaced.set();
  return {};
} catch (const BadResult& flaw) {
  return flaw.error();
}

BackendStats ClientState::stats() const {
  check(topology_->main_node().group.tasks.size() == 0 || Scheduler::current() == owner_.load(),
        "a Redis client was used from outside its scheduler");
  return topology_->stats();
}

}  // namespace mt::detail::redis
