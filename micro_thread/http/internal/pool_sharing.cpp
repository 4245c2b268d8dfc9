// A pool's HTTP/2 connections, and the wait for a dial that may give one.

#include <micro_thread/http/internal/pool.h>

#include <micro_thread/http/internal/pools.h>

namespace mt::detail::http {
namespace {

// By then the dial's SYN has been lost, or its server is stuck.
constexpr Duration longest_wait_for_a_dial = std::chrono::seconds(1);

}  // namespace

SharedConnection::SharedConnection(Pool& pool) noexcept : pool_(&pool) {}
SharedConnection::~SharedConnection() = default;

bool SharedConnection::close_idle() noexcept {
  pool_->retire_shared(*this);
  return false;
}

// The oldest first, so that a connection that only a burst needed falls idle.
Lease Pool::take_stream(Need need) noexcept {
  if (in_flight() >= limits_.requests) return {};
  for (SharedConnection& connection : shared_) {
    if (connection.leases_ >= connection.capacity() || (need == Need::first && connection.leases_ != 0))
      continue;
    if (need != Need::any && connection.is_in_doubt_) continue;
    unlist_shared(connection);
    ++connection.leases_;
    ++streams_;
    return {*this, connection};
  }
  return {};
}

Lease Pool::take_stream_or_slot(Need need) noexcept {
  if (need == Need::first && in_flight() < limits_.requests) {
    Lease lease = take_stream(need);
    if (!lease) lease = take_slot(need);
    lease.goes_first_ = true;
    if (lease) return lease;
  }
  const bool may_choose = need != Need::any && taken_ < limits_.connections;
  if (Lease lease = take_stream(may_choose ? Need::fresh : Need::any)) return lease;
  if (in_flight() >= limits_.requests || (armed() && idle_.empty())) return {};
  Lease lease = take_slot(need);
  if (lease && !lease.is_connected() && !armed())
    Scheduler::current()->timers().arm(*this, now() + longest_wait_for_a_dial);
  return lease;
}

void Pool::stop_waiting_for_dial(bool lets_all_dial) noexcept {
  if (armed()) Scheduler::current()->timers().cancel(*this);
  serve_waiters();
  while (lets_all_dial && !line_.empty() && in_flight() < limits_.requests && taken_ < limits_.connections) {
    Waiter& next = *line_.pop_front();
    next.on_granted(take_slot(next.need));
  }
}

void Pool::serve_waiters() noexcept {
  while (!dialling_.empty()) {
    Lease lease = take_stream();
    if (!lease) break;
    dialling_.pop_front()->on_granted(std::move(lease));
  }
  while (!line_.empty()) {
    Lease lease = try_take(line_.front().need);
    if (!lease) break;
    line_.pop_front()->on_granted(std::move(lease));
  }
}

void Pool::expect(Expectation expectation) noexcept {
  expectation_ = expectation;
  stop_waiting_for_dial(false);
}

void Pool::add_shared(Lease& lease, SharedConnection& connection, const Epoch& dialled_in) noexcept {
  ++open_;
  ++shared_count_;
  const bool goes_first = lease.goes_first_;
  lease.pool_.reset();  // Its slot is now the connection's.
  // Of dials that ran side by side, the first to end may do for all.
  if (!goes_first && dialled_in.shared_opened != epoch_.shared_opened) lease = take_stream(Need::fresh);
  if (lease || dialled_in.generation != epoch_.generation) {
    connection.retire();
  } else {
    ++epoch_.shared_opened;
    expectation_ = Expectation::http2;
  }
  shared_.push_back(connection);
  if (!lease) {
    ++connection.leases_;
    ++streams_;
    lease = {*this, connection};
  }
  if (!goes_first) stop_waiting_for_dial(false);  // Or else the connection's micro-thread serves them.
}

void Pool::release_stream(SharedConnection& connection) noexcept {
  --connection.leases_;
  --streams_;
  connection.may_be_stale = true;
  serve_waiters();
  if (connection.leases_ != 0) return;
  const bool is_of_use = connection.capacity() != 0 && !is_retired_ && pools_->is_open();
  is_of_use ? pools_->on_idle(connection) : connection.retire();
}

void Pool::unlist_shared(SharedConnection& connection) noexcept {
  if (connection.Link<Pools>::linked()) pools_->on_busy(connection);
}

void Pool::retire_shared(SharedConnection& connection) noexcept {
  unlist_shared(connection);
  connection.retire();
}

void Pool::on_closed(SharedConnection& connection) noexcept {
  unlist_shared(connection);
  connection.Link<Pool>::unlink();
  --open_;
  --shared_count_;
  --taken_;
  pools_->shared_closed_.notify_all();
  serve_waiters();
}

bool Pool::has_lasting() noexcept {
  for (const SharedConnection& connection : shared_) {
    if (connection.capacity() != 0) return true;
  }
  return open_ != shared_count_;
}

void Pool::fall_back() noexcept {
  refuses_http2_ = true;
  for (SharedConnection& connection : shared_) retire_shared(connection);
  expect(Expectation::http1);
}

}  // namespace mt::detail::http
