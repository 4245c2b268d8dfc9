#include <micro_thread/http/internal/pool.h>

#include <micro_thread/http/internal/pools.h>
#include <micro_thread/net/internal/path_state.h>
#include <micro_thread/net/internal/socket_ops.h>

namespace mt::detail::http {

Connection::Connection(Pool& its_pool, Stream connected) noexcept
    : pool(&its_pool), stream(std::move(connected)), socket(socket_of(stream)) {
  ++pool->open_;
}

Connection::~Connection() { --pool->open_; }

void Connection::on_idle_input() noexcept {
  if (!is_quiet(socket)) pool->unlist(*this).reset();
}

bool Connection::close_idle() noexcept {
  pool->unlist(*this).reset();
  return true;
}

Lease::Lease(Pool& pool, SharedConnection& shared) noexcept : pool_(&pool), shared_(&shared) {}

Lease::Lease(Pool& pool, std::unique_ptr<Connection> connection) noexcept
    : pool_(&pool), connection_(std::move(connection)) {}

Lease& Lease::operator=(Lease&& other) noexcept {
  if (pool_) end(false);
  pool_ = std::move(other.pool_);
  connection_ = std::move(other.connection_);
  shared_ = std::move(other.shared_);
  goes_first_ = other.goes_first_;
  return *this;
}

void Lease::adopt(Stream stream, const Epoch& dialled_in) {
  connection_ = std::make_unique<Connection>(*pool_, std::move(stream));
  connection_->generation = dialled_in.generation;
  // One address may lead to servers of both versions.
  const bool is_telling = !pool_->has_shared() && dialled_in.generation == pool_->epoch_.generation;
  pool_->expect(is_telling ? Pool::Expectation::http1 : pool_->expectation_);
}

void Lease::adopt(SharedConnection& shared, const Epoch& dialled_in) noexcept {
  shared.pool().add_shared(*this, shared, dialled_in);
}

void Lease::drop_if_stale() noexcept {
  if (!connection_) return;
  if (connection_->generation != pool_->epoch().generation ||
      (connection_->may_be_stale && !is_quiet(connection_->socket)))
    connection_.reset();
}

void Lease::end(bool keeps_connection) noexcept {
  if (!keeps_connection) connection_.reset();
  const boost::intrusive_ptr<Pool> pool = std::move(pool_);
  if (shared_) return pool->release_stream(*std::exchange(shared_, nullptr));
  pool->release(std::move(connection_), !keeps_connection);
}

Pool::Pool(Pools& pools, Limits limits, Expectation expectation, std::string key) noexcept
    : pools_(&pools), key_(std::move(key)), limits_(limits), expectation_(expectation) {
  ring = [](Alarm& alarm) noexcept {
    Pool& pool = static_cast<Pool&>(alarm);
    pool.stop_waiting_for_dial(pool.expectation_ == Expectation::either);
  };
}

Pool::~Pool() { pools_->forget(*this); }

// Idle connections are clean as of the last poll: any input makes them leave at once.
Lease Pool::take_slot(Need need) noexcept {
  if (taken_ >= limits_.connections) return {};
  ++taken_;
  if (idle_.empty()) return {*this, nullptr};
  if (need == Need::any) return {*this, unlist(idle_.back())};
  if (taken_ + idle_count_ > limits_.connections) unlist(idle_.front()).reset();
  return {*this, nullptr};
}

void Pool::release(std::unique_ptr<Connection> connection, bool has_failed) noexcept {
  if (connection &&
      (!pools_->is_open() || connection->generation != epoch_.generation || !is_quiet(connection->socket)))
    connection.reset();
  if (connection) {
    connection->may_be_stale = true;
    is_in_doubt_ = false;
  } else if (expectation_ != Expectation::http1) {
    --taken_;
    return stop_waiting_for_dial(has_failed);  // Or they would each wait for all the failures before theirs.
  }
  // The slot passes straight on, so that no newcomer overtakes those who wait.
  Waiter* next = connection ? dialling_.pop_front() : nullptr;
  if (next == nullptr && taken_ <= limits_.connections) next = line_.pop_front();
  if (next != nullptr) {
    if (next->need != Need::any) connection.reset();
    return next->on_granted({*this, std::move(connection)});
  }
  --taken_;
  if (!connection || is_retired_ || taken_ + idle_count_ >= limits_.connections) return;
  Connection& idle = *connection.release();
  idle.socket.set_idle_watcher(&idle);
  idle_.push_back(idle);
  ++idle_count_;
  pools_->on_idle(idle);
}

std::unique_ptr<Connection> Pool::unlist(Connection& connection) noexcept {
  connection.Link<Pool>::unlink();
  connection.socket.set_idle_watcher(nullptr);
  --idle_count_;
  pools_->on_busy(connection);
  return std::unique_ptr<Connection>(&connection);
}

void Pool::set_limits(Limits limits) noexcept {
  limits_ = limits;
  serve_waiters();
  while (!idle_.empty() && taken_ + idle_count_ > limits_.connections) unlist(idle_.front()).reset();
}

void Pool::retire() noexcept {
  is_retired_ = true;
  close_idle();
}

void Pool::renew(Expectation expectation) noexcept {
  ++epoch_.generation;
  refuses_http2_ = false;
  close_idle();
  for (SharedConnection& connection : shared_) retire_shared(connection);
  expect(expectation);
}

void Pool::close_idle() noexcept {
  const boost::intrusive_ptr<Pool> kept(this);
  while (!idle_.empty()) unlist(idle_.front()).reset();
  for (SharedConnection& connection : shared_) {
    connection.is_in_doubt_ = true;
    if (connection.leases_ == 0) retire_shared(connection);
  }
}

void Pool::on_silence(const Socket& socket) noexcept {
  const PathState path = path_state(socket.fd());
  const bool was_in_doubt = std::exchange(is_in_doubt_, path == PathState::in_doubt);
  if (path == PathState::dead || (path == PathState::in_doubt && was_in_doubt)) close_idle();
}

std::size_t Pool::count_waiters() noexcept {
  std::size_t count = 0;
  for (auto* list : {&line_, &dialling_}) {
    for ([[maybe_unused]] const Waiter& waiter : *list) ++count;
  }
  return count;
}

}  // namespace mt::detail::http
