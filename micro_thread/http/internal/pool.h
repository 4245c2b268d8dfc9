#pragma once

#include <micro_thread/http/internal/shared_connection.h>
#include <micro_thread/net/internal/socket.h>
#include <micro_thread/net/stream.h>

namespace mt::detail::http {

/// An HTTP/1.1 connection.
struct Connection final : Link<Pool>, KeptConnection, Socket::IdleWatcher {
  Connection(Pool& its_pool, Stream connected) noexcept;
  ~Connection();
  void on_idle_input() noexcept override;
  bool close_idle() noexcept override;

  boost::intrusive_ptr<Pool> pool;
  Stream stream;
  Socket& socket;
  std::uint64_t generation = 0;  ///< Its pool's, when its dial began.
};

/// Where a pool stood when a dial began.
struct Epoch {
  std::uint64_t generation = 0;
  std::uint64_t shared_opened = 0;
};

/// One of a pool's slots, and the connection in it, if it has one yet. Unless it ends by `give_back`, that
/// closes, so no failure, cancel or exception can leave a half-used one for the next caller. Or else
/// it is the right to one stream of a shared connection, which stays however the lease ends.
class Lease {
 public:
  Lease() noexcept = default;
  Lease(Pool& pool, std::unique_ptr<Connection> connection) noexcept;
  Lease(Pool& pool, SharedConnection& shared) noexcept;
  Lease(Lease&& other) noexcept = default;
  Lease& operator=(Lease&& other) noexcept;
  ~Lease() {
    if (pool_) end(false);
  }

  explicit operator bool() const noexcept { return pool_ != nullptr; }
  [[nodiscard]] Pool& pool() const noexcept { return *pool_; }
  [[nodiscard]] Connection* connection() const noexcept { return connection_.get(); }
  [[nodiscard]] SharedConnection* shared() const noexcept { return shared_.get(); }
  [[nodiscard]] bool is_connected() const noexcept { return connection_ || shared_; }
  /// Both fill an empty slot. The second may give it a stream of another connection instead.
  void adopt(Stream stream, const Epoch& dialled_in);
  void adopt(SharedConnection& shared, const Epoch& dialled_in) noexcept;
  /// Closes the connection, if the server has closed it or spoken since it was last used, or if the pool has
  /// been renewed since its dial began.
  void drop_if_stale() noexcept;
  /// Ends the lease, with a connection that is unused, or whose exchange was whole and clean.
  void give_back() noexcept {
    if (pool_) end(true);
  }

 private:
  friend class Pool;

  void end(bool keeps_connection) noexcept;

  boost::intrusive_ptr<Pool> pool_;
  std::unique_ptr<Connection> connection_;
  boost::intrusive_ptr<SharedConnection> shared_;
  bool goes_first_ = false;  // On the connection that its slot will get.
};

/// The connections to one replica or origin. Whoever gets an empty slot dials. While a dial may give HTTP/2,
/// other callers wait for that one, and the alarm ends their patience. pool_sharing.cpp has that part.
class Pool final : public Counted<Pool>, Alarm {
 public:
  struct Limits {
    std::size_t connections;
    std::size_t requests;  ///< At least as many.
  };
  /// What its next connection will speak.
  enum class Expectation : std::uint8_t { http1, either, http2 };

  struct Waiter : Link<Waiter> {
    /// It must not park, or end the lease.
    virtual void on_granted(Lease lease) noexcept = 0;

    Need need = Need::any;

   protected:
    ~Waiter() = default;
  };

  /// `key` is what `Pools` finds it by, if anything.
  Pool(Pools& pools, Limits limits, Expectation expectation, std::string key = {}) noexcept;
  ~Pool();

  /// A stream, or a slot with the newest idle connection if there is one. Empty if the caller must wait.
  [[nodiscard]] Lease try_take(Need need) noexcept {
    return expectation_ == Expectation::http1 ? take_slot(need) : take_stream_or_slot(need);
  }
  void wait_for_slot(Waiter& waiter) noexcept { line_.push_back(waiter); }
  /// For one whose dial is under way: it takes a connection that comes free sooner.
  void wait_for_spare(Waiter& waiter) noexcept { dialling_.push_back(waiter); }

  void set_limits(Limits limits) noexcept;
  /// From now on it keeps no idle connection.
  void retire() noexcept;
  /// It keeps no connection that is open or being dialled now.
  void renew(Expectation expectation) noexcept;
  [[nodiscard]] const Epoch& epoch() const noexcept { return epoch_; }
  /// It also puts the shared connections that are busy in doubt.
  void close_idle() noexcept;
  /// A kept connection gave no reply in time. If it seems that the path is dead, so are the idle ones.
  void on_silence(const Socket& socket) noexcept;

  /// A shared connection's capacity may have changed.
  void serve_waiters() noexcept;
  void on_closed(SharedConnection& connection) noexcept;
  /// The server has asked for HTTP/1.1. That holds until the pool is renewed.
  void fall_back() noexcept;
  [[nodiscard]] bool refuses_http2() const noexcept { return refuses_http2_; }
  [[nodiscard]] bool has_shared() const noexcept { return shared_count_ != 0; }

  [[nodiscard]] Pools& pools() const noexcept { return *pools_; }
  /// The one that a waiter is up against.
  [[nodiscard]] std::size_t limit() const noexcept {
    return in_flight() >= limits_.requests ? limits_.requests : limits_.connections;
  }
  [[nodiscard]] std::size_t open() const noexcept { return open_; }
  /// Whether any of those can take further requests, now or later.
  [[nodiscard]] bool has_lasting() noexcept;
  /// Requests that have a connection.
  [[nodiscard]] std::size_t busy() const noexcept { return open_ - idle_count_ - shared_count_ + streams_; }
  [[nodiscard]] bool has_waiters() const noexcept { return !line_.empty(); }
  [[nodiscard]] std::size_t count_waiters() noexcept;

 private:
  friend struct Connection;
  friend class Lease;
  friend class Pools;
  friend class SharedConnection;

  [[nodiscard]] Lease take_slot(Need need) noexcept;
  void release(std::unique_ptr<Connection> connection, bool has_failed) noexcept;
  std::unique_ptr<Connection> unlist(Connection& connection) noexcept;

  [[nodiscard]] std::size_t in_flight() const noexcept { return taken_ - shared_count_ + streams_; }
  [[nodiscard]] Lease take_stream(Need need = Need::any) noexcept;
  [[nodiscard]] Lease take_stream_or_slot(Need need) noexcept;
  void stop_waiting_for_dial(bool lets_all_dial) noexcept;
  void expect(Expectation expectation) noexcept;
  void add_shared(Lease& lease, SharedConnection& connection, const Epoch& dialled_in) noexcept;
  void release_stream(SharedConnection& connection) noexcept;
  void unlist_shared(SharedConnection& connection) noexcept;
  void retire_shared(SharedConnection& connection) noexcept;

  boost::intrusive_ptr<Pools> pools_;
  std::string key_;
  Limits limits_;
  Epoch epoch_;
  std::size_t taken_ = 0;  // Slots.
  std::size_t open_ = 0;
  std::size_t idle_count_ = 0;  // Without the shared ones.
  std::size_t shared_count_ = 0;
  std::size_t streams_ = 0;
  List<SharedConnection, Pool> shared_;  // Each is owned by its micro-thread.
  List<Connection, Pool> idle_;          // Owned; the newest is last.
  List<Waiter, Waiter> line_;
  List<Waiter, Waiter> dialling_;
  Expectation expectation_;
  bool refuses_http2_ = false;
  bool is_retired_ = false;
  bool is_in_doubt_ = false;  // The last call ended with its request unacknowledged.
};

}  // namespace mt::detail::http
