#pragma once

#include <micro_thread/redis/internal/dedicated/connection.h>
#include <micro_thread/redis/internal/node.h>
#include <micro_thread/sync/resource_pool.h>

namespace mt::detail::redis {

using ConnectionPool = ResourcePool<std::unique_ptr<DedicatedConnection>>;

/// Each has a bound of its own, so that commands that block for ever cannot keep a subscription from coming
/// back.
enum class Purpose : std::uint8_t { commands, subscription };

/// The sole use of one connection. It goes back to its pool unless it has been closed.
class Borrowed {
 public:
  Borrowed(NodePointer node, ReplicaPointer server, ConnectionPool::Lease lease) noexcept
      : node_(std::move(node)), server_(std::move(server)), lease_(std::move(lease)) {}
  Borrowed(Borrowed&&) noexcept = default;
  Borrowed& operator=(Borrowed&&) = delete;
  ~Borrowed() {
    if (lease_) (*lease_)->is_open() ? lease_.release() : lease_.discard();
  }

  DedicatedConnection* operator->() const noexcept { return lease_->get(); }
  /// Like the connection's, with an ASKING before each command or transaction if it `is_asking`. It counts
  /// the commands, and learns from their refusals.
  [[nodiscard]] Outcomes run(std::span<const Command> commands, Deadline deadline, bool may_block = false);
  [[nodiscard]] Result<Reply> run_transaction(std::span<const Command> commands, Deadline deadline);

  /// Whether discovery has dropped its server.
  [[nodiscard]] bool is_dismissed() const noexcept { return server_->is_dismissed(); }

  /// An ASK has led to this server.
  bool is_asking = false;

 private:
  [[nodiscard]] Outcomes exchange(const Batch& batch, Deadline deadline, bool may_block);

  NodePointer node_;
  ReplicaPointer server_;
  ConnectionPool::Lease lease_;
};

/// A Node's connections that each serve one caller at a time. The Node makes it, perhaps with no scheduler.
class DedicatedPool {
 public:
  explicit DedicatedPool(Node& node) noexcept : node_(node) {}

  /// From the balancer's choice of a server, or if that takes no connection, from the next.
  [[nodiscard]] Result<Borrowed> borrow(Purpose purpose, const CallOptions& options, Deadline deadline);
  /// After a refusal: later callers get new connections, which may lead to a new master.
  void redial(const Replica& server) noexcept;

  /// The Node's options have changed.
  void on_reconfigured();
  /// Also closes the connections that are borrowed.
  void close() noexcept;
  /// Adds its own series to the Node's metrics.
  void add_counts(std::vector<ClientCount>& counts) const;

 private:
  struct Server {
    ReplicaPointer replica;
    Purpose purpose;
    std::shared_ptr<ConnectionPool> pool;
  };

  [[nodiscard]] std::shared_ptr<ConnectionPool> pool_of(const ReplicaPointer& replica, Purpose purpose);
  [[nodiscard]] Result<std::unique_ptr<DedicatedConnection>> connect(const Replica& replica);
  [[nodiscard]] ResourcePoolOptions pool_options(const Replica& replica) const;
  void drop_dismissed();

  Node& node_;
  List<DedicatedConnection, DedicatedConnection> open_;
  std::vector<Server> servers_;
  TlsConnector tls_ = node_.options().backend.tls;
  std::uint64_t opened_ = 0;
};

}  // namespace mt::detail::redis
