#include <micro_thread/http/internal/pooled_replica.h>

#include <micro_thread/client/internal/policy/back_off.h>
#include <micro_thread/http/internal/group.h>
#include <micro_thread/net/tls_error.h>
#include <micro_thread/sched/current.h>

namespace mt::detail::http {
namespace {

// By then its SYN has been lost, and a new one would get through sooner.
constexpr Duration oldest_dial_to_take_over = std::chrono::seconds(1);

}  // namespace

PooledReplica::PooledReplica(Group& owner, const Target& its_target)
    : Replica(owner.group, its_target),
      owner_(owner),
      pool_(new Pool(owner.pools(), limits_of(owner.group.options), owner.expectation())) {}

std::shared_ptr<const Route> PooledReplica::route() {
  if (!route_) route_ = owner_.route_to(target);
  return route_;
}

void PooledReplica::on_reconfigured() noexcept {
  route_.reset();
  pool_->set_limits(limits_of(group.options));
  if (is_dismissed()) pool_->retire();
}

void PooledReplica::describe_connections(ReplicaStats& stats) noexcept {
  stats.connections = pool_->open();
  stats.in_flight = pool_->busy();
  stats.waiting = pool_->count_waiters();
}

// Or callers who are served by other connections during a slow handshake would start one dial after another.
Result<Dial*> PooledReplica::dial_for(Dial::Applicant& applicant, Lease lease) {
  Dial* dial = left_dials_.pop_front();
  while (dial != nullptr && now() - dial->began >= oldest_dial_to_take_over) dial = left_dials_.pop_front();
  if (dial == nullptr) {
    auto owned = std::make_unique<Dial>();
    dial = owned.get();
    // A stop has cancelled the group's tasks and closed its idle HTTP/2 connections. Only a shielded caller
    // gets this far then.
    const Result<void> spawned = group.tasks.spawn(
        [self = boost::intrusive_ptr(this), lease = std::move(lease), owned = std::move(owned),
         is_for_clean_up = group.scheduler->is_stopping()]() mutable {
          std::optional<Shield> shield;
          if (is_for_clean_up) shield.emplace();
          self->run_dial(lease, *owned);
        },
        {.name = "http dial"});
    if (!spawned) return spawned.error();
    if (!pool_->has_lasting() && !is_connecting()) on_connecting();
  }
  dial->applicant = &applicant;
  return dial;
}

void PooledReplica::leave(Dial& dial) noexcept {
  dial.applicant = nullptr;
  left_dials_.push_back(dial);
}

Result<void> PooledReplica::connect(Lease& lease, const char*& step) noexcept try {
  const std::shared_ptr<const Route> kept = route();
  const Result<void> dialled = dial(*kept, {&target.address, 1}, group.options.connect_timeout, lease, step);
  ++(dialled ? group.stats.connections_opened : group.stats.connect_failures);
  if (dialled) on_connected();
  if (lease.shared() != nullptr) owner_.most_redials = Mishap::most_moves;
  return dialled;
} catch (const std::bad_alloc&) {
  return Error(std::errc::not_enough_memory, "connect");
}

void PooledReplica::run_dial(Lease& lease, Dial& dial) noexcept {
  group.scheduler->leave_parent();
  const Result<void> connected = connect(lease, dial.step);
  if (!connected && !pool_->has_lasting()) go_down(connected.error());
  if (Dial::Applicant* applicant = dial.applicant) {
    applicant->unlink();
    connected ? applicant->on_granted(std::move(lease)) : applicant->on_refused(connected.error());
  } else {
    lease.give_back();
  }
  dial.unlink();
}

void PooledReplica::go_down(const Error& why) noexcept try {
  if (!is_redialling_ && check_interrupted()) {
    is_redialling_ =
        group.tasks
            .spawn([self = boost::intrusive_ptr(this)] { self->keep_dialling(); }, {.name = "http dial"})
            .has_value();
  }
  // With nothing to bring it back, it must not be down.
  is_redialling_ ? on_down(why) : on_stopped_connecting();
} catch (const std::bad_alloc&) {
  on_stopped_connecting();
}

// So that no call has to find out whether the replica is back. But a client that is neither called nor
// connected stops, and leaves that to its next call.
void PooledReplica::keep_dialling() noexcept {
  group.scheduler->leave_parent();
  BackOff back_off;
  while (outage()) {
    back_off.on_failure(is_certificate_failure(*outage()) ? BackOff::longest : BackOff::shortest);
    const std::uint64_t calls = group.stats.calls;
    if (!back_off.wait(group) || is_dismissed() || !outage()) break;
    if (calls == group.stats.calls && !owner_.has_connections()) break;
    Lease lease = pool_->try_take(Need::fresh);
    if (!lease || lease.is_connected()) continue;
    const char* step = nullptr;
    if (const Result<void> connected = connect(lease, step); !connected && outage())
      on_down(connected.error());
    lease.give_back();
  }
  is_redialling_ = false;
  if (outage()) on_stopped_connecting();
}

}  // namespace mt::detail::http
