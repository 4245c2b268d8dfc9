#include <micro_thread/http/internal/pools.h>

#include <sys/resource.h>

namespace mt::detail::http {
namespace {

/// A client may outlive its scheduler, but its sockets and its timer must not.
struct BoundPools final : Attachment {
  explicit BoundPools(Scheduler& /*scheduler*/) noexcept {}
  ~BoundPools() override {
    while (!all.empty()) all.front().on_scheduler_end();
  }

  List<Pools, Pools> all;
};

}  // namespace

Pools::Pools() noexcept {
  ring = [](Alarm& alarm) noexcept { static_cast<Pools&>(alarm).expire(); };
}

Result<void> Pools::bind_to_scheduler() {
  Scheduler* current = Scheduler::current();
  if (current == nullptr) return no_scheduler("call");
  auto& bound = current->attachment<BoundPools>();
  if (const void* nobody = nullptr; !owner_.compare_exchange_strong(nobody, current))
    return Error(Errc::wrong_scheduler, "call");
  scheduler_ = current;
  bound.all.push_back(*this);
  return {};
}

void Pools::configure(std::size_t max_idle, Duration idle_timeout) noexcept {
  max_idle_ = max_idle;
  idle_timeout_ = idle_timeout;
  if (rlimit descriptors{}; ::getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
    max_idle_ = std::min<std::size_t>(max_idle, descriptors.rlim_cur / 2);
  while (!by_key_.empty()) by_key_.extract(by_key_.begin()).mapped()->retire();
  if (is_open()) expire();
}

void Pools::close() noexcept {
  if (!is_open()) return;
  Link<Pools>::unlink();
  std::exchange(scheduler_, nullptr)->timers().cancel(*this);
  while (!idle_by_age_.empty()) idle_by_age_.front().close_idle();
}

void Pools::on_scheduler_end() noexcept {
  close();
  owner_ = this;  // The next scheduler may get the same address.
}

boost::intrusive_ptr<Pool> Pools::find(const std::string& key, Pool::Limits limits,
                                       Pool::Expectation expectation) {
  if (const auto found = by_key_.find(key); found != by_key_.end()) return found->second;
  boost::intrusive_ptr<Pool> pool(new Pool(*this, limits, expectation, key));
  by_key_.emplace(pool->key_, pool.get());
  return pool;
}

void Pools::forget(const Pool& pool) noexcept {
  if (const auto found = by_key_.find(pool.key_); found != by_key_.end() && found->second == &pool)
    by_key_.erase(found);
}

void Pools::on_idle(KeptConnection& connection) noexcept {
  connection.idle_since = scheduler_->recent_time();
  idle_by_age_.push_back(connection);
  if (++idle_count_ > max_idle_ || !armed()) expire();
}

void Pools::expire() noexcept {
  scheduler_->timers().cancel(*this);
  while (!idle_by_age_.empty()) {
    const TimePoint end = saturating_add(idle_by_age_.front().idle_since, idle_timeout_);
    if (end > scheduler_->recent_time() && idle_count_ <= max_idle_)
      return scheduler_->timers().arm(*this, end);
    idle_by_age_.front().close_idle();
  }
}

bool Pools::free_descriptor(Deadline deadline) noexcept {
  return !idle_by_age_.empty() &&
         (idle_by_age_.front().close_idle() || shared_closed_.wait("connect", deadline));
}

}  // namespace mt::detail::http
