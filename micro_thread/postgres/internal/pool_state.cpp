#include <micro_thread/postgres/internal/pool_state.h>

namespace mt::detail::postgres {

Result<void> PoolState::bind_to_scheduler() {
  Scheduler* current = Scheduler::current();
  if (current == nullptr) return no_scheduler("query");
  if (Scheduler* nobody = nullptr; !owner_.compare_exchange_strong(nobody, current))
    return Error(Errc::wrong_scheduler, "query");
  return group_->bind_to_scheduler();
}

Result<void> PoolState::configure(const PoolOptions& options) try {
  const Scheduler* owner = owner_.load();
  if (owner != nullptr && owner != Scheduler::current())
    return Error(Errc::wrong_scheduler, "configure a PostgreSQL pool");
  if (group_->has_the_login_of(options)) return group_->reconfigure(options);
  const GroupPointer before = std::exchange(group_, GroupPointer(new Group(options)));
  group_->take_counters(*before);
  return {};
} catch (const BadResult& flaw) {
  return flaw.error();
}

}  // namespace mt::detail::postgres
