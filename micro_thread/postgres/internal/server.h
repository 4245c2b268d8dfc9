#pragma once

#include <micro_thread/client/internal/policy/replica.h>
#include <micro_thread/postgres/internal/session.h>
#include <micro_thread/sync/resource_pool.h>

namespace mt::detail::postgres {

class Group;

using SessionPool = ResourcePool<std::unique_ptr<Session>>;

/// One replica of the call policy, and its pool of sessions. It is one of the policy's addresses, or else all
/// the hosts of the connection string, which are tried in turn.
class Server final : public Replica {
 public:
  Server(Group& owner, const Target& its_target);

  [[nodiscard]] Result<SessionPool::Lease> acquire(Deadline deadline) { return pool_->acquire(deadline); }
  /// A session that is not clean keeps its place in the pool until the server has stopped working for it.
  void take_back(SessionPool::Lease lease) noexcept;
  /// A session has refused a write. If some host takes writes, the pool moves there.
  void on_read_only();
  /// Ends the dials that are under way. It may park.
  void shut() noexcept { pool_.reset(); }

  void on_reconfigured() noexcept override;
  void describe_connections(ReplicaStats& stats) noexcept override;

 private:
  [[nodiscard]] ResourcePoolOptions pool_options() const;
  [[nodiscard]] Duration connect_timeout() const noexcept;
  [[nodiscard]] Result<std::unique_ptr<Session>> make_session();
  [[nodiscard]] Result<std::unique_ptr<Session>> dial(std::span<const std::string> roles);
  [[nodiscard]] Result<std::unique_ptr<Session>> dial(const Host& host, const std::string& role);
  [[nodiscard]] TimePoint failed_at(const std::string& address) const;
  void look_for_primary() noexcept;
  [[nodiscard]] bool is_fit(Session& session, Duration idle_for);
  void settle(SessionPool::Lease lease) noexcept;
  [[nodiscard]] std::size_t sessions() const noexcept;
  void go_down(const Error& why);
  void keep_dialling() noexcept;

  Group& owner_;
  Endpoint latest_address_;
  std::map<std::string, TimePoint> failed_at_;  // By address.
  bool looks_for_primary_ = false;
  bool is_redialling_ = false;
  std::optional<SessionPool> pool_;
};

using ServerPointer = boost::intrusive_ptr<Server>;

/// The sole use of one session. The holder must also hold the Group.
class Borrowed {
 public:
  Borrowed(ServerPointer server, SessionPool::Lease lease) noexcept
      : server_(std::move(server)), lease_(std::move(lease)) {}
  Borrowed(Borrowed&&) noexcept = default;
  Borrowed& operator=(Borrowed&&) = delete;
  ~Borrowed() {
    if (lease_) server_->take_back(std::move(lease_));
  }

  [[nodiscard]] Session& session() const noexcept { return **lease_; }
  [[nodiscard]] Server& server() const noexcept { return *server_; }

 private:
  ServerPointer server_;
  SessionPool::Lease lease_;
};

}  // namespace mt::detail::postgres
