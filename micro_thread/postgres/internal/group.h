#pragma once

#include <micro_thread/client/internal/call_timeout.h>
#include <micro_thread/client/internal/policy/call_policy.h>
#include <micro_thread/postgres/internal/server.h>

namespace mt::detail::postgres {

/// The call policy over the servers of one connection string. Whatever uses it holds a reference, so its
/// destructor, which may park, runs after the last call.
class Group final : public CallPolicy {
 public:
  /// Throws BadResult.
  explicit Group(const PoolOptions& its_options);
  ~Group() override;

  /// Whether `reconfigure` can take them.
  [[nodiscard]] bool has_the_login_of(const PoolOptions& other) const noexcept;
  /// On failure nothing changes.
  [[nodiscard]] Result<void> reconfigure(const PoolOptions& changed);
  /// It replaces `before` in the metrics.
  void take_counters(Group& before);

  /// Runs the statement on a session that it borrows.
  [[nodiscard]] Result<Rows> call(const Statement& statement, Deadline deadline,
                                  const CallOptions& call_options);
  /// Borrows a session for longer, and runs `first` on it unless that is null.
  [[nodiscard]] Result<Borrowed> borrow(const Statement* first, Deadline deadline);
  /// Runs a statement on a borrowed session, and learns from its failure.
  [[nodiscard]] Result<Rows> run(Borrowed& borrowed, const Statement& statement, Deadline deadline,
                                 bool& sent, bool expects_to_write = true);
  /// The same, for one that is no try of the call policy's.
  [[nodiscard]] Result<Rows> run_in_own_span(Borrowed& borrowed, const Statement& statement,
                                             Deadline deadline, bool expects_to_write = true);

  /// The bound on each wait of a statement whose rows are streamed.
  [[nodiscard]] Duration patience(Deadline deadline) const noexcept {
    return needs_timeout(deadline, options.timeout) ? effective_timeout(options.timeout) : Duration::max();
  }
  [[nodiscard]] Deadline with_default(Deadline deadline) const noexcept {
    return with_timeout(deadline, options.timeout);
  }

  [[nodiscard]] std::vector<ClientCount> own_counts() const override;

  PoolOptions options;
  const Login login;
  const bool uses_url_hosts;
  std::shared_ptr<SessionCounts> counts = std::make_shared<SessionCounts>();

 private:
  [[nodiscard]] ReplicaPointer make_replica(const Target& target) override;

  std::map<std::string, std::uint64_t> errors_;  // By the class of the SQLSTATE.
};

using GroupPointer = boost::intrusive_ptr<Group>;

/// For a statement outside a transaction, which must not have begun one.
[[nodiscard]] Result<void> check_no_transaction(const Session& session) noexcept;

}  // namespace mt::detail::postgres
