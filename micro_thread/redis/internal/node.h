#pragma once

#include <micro_thread/client/internal/policy/call_policy.h>
#include <micro_thread/net/stream.h>
#include <micro_thread/redis/client_options.h>
#include <micro_thread/redis/internal/batch.h>
#include <micro_thread/redis/internal/error_reply.h>

namespace mt::detail::redis {

using mt::redis::ClientOptions;

class DedicatedPool;
struct NodeTry;

/// The call policy over shared, pipelined connections to one server, or to a group of interchangeable ones.
/// Its login never changes. It binds itself to the first scheduler that uses it. Its owner must `shut` it.
///
/// Its calls apply no default timeout, and do not check their commands. Reads are idempotent, and a
/// command's first key stands in for a missing `CallOptions::key`. Error replies are Errors (`error_of`), so
/// a MOVED is `Code::moved` with its text, and none counts against the server.
class Node final : public CallPolicy {
 public:
  /// `options` are as `resolve_options` gave them, so the servers are in `backend`. For one of a cluster's,
  /// replace `backend.addresses` and `backend.resolver`. Metrics use `backend.name`. Throws BadResult.
  explicit Node(const ClientOptions& options);
  ~Node() override;

  /// Keeps its own user, password and database. On failure nothing changes.
  [[nodiscard]] Result<void> reconfigure(const ClientOptions& options);
  /// Fails the calls that are under way, and closes its connections, dedicated ones too. It may park.
  void shut() noexcept;
  /// It replaces `before` in the metrics.
  void take_counters(Node& before);

  [[nodiscard]] Result<Reply> call(const Command& command, Deadline deadline, const CallOptions& options);
  /// If the connection fails part of the way, the commands that were answered keep their outcomes.
  [[nodiscard]] Outcomes send(const Batch& batch, Deadline deadline, const CallOptions& options);

  /// The balancer's choice of a server that is not among `tried`, for a connection of the caller's own.
  [[nodiscard]] Result<ReplicaPointer> choose(const CallOptions& options, Deadline deadline,
                                              std::span<const Replica* const> tried = {});
  /// A new connection, inside `connect_timeout`. It has done TLS, AUTH and SELECT, or if it needs neither of
  /// those two, a PING. Nothing is left to read on it.
  [[nodiscard]] Result<Stream> dial(const Target& server, Deadline deadline);
  /// After a refusal on such a connection: has the server's name looked up again, at a bounded rate.
  void look_up_again(const Replica& server) noexcept;
  [[nodiscard]] DedicatedPool& dedicated() noexcept { return *dedicated_; }

  /// Counts a command that has ended, for the metrics. `call` and `send` do so themselves.
  void count(std::uint16_t row, bool succeeded) noexcept { ++counts_[row][succeeded ? 0 : 1]; }
  [[nodiscard]] std::vector<ClientCount> own_counts() const override;
  [[nodiscard]] const ClientOptions& options() const noexcept { return options_; }

  /// Whether a call that every server has refused (`is_refusal`) pauses and tries again, for up to
  /// `connect_timeout`. If not, it fails at once with the refusal, unsent.
  bool waits_out_refusals = true;

 private:
  [[nodiscard]] ReplicaPointer make_replica(const Target& target) override;
  void probe(Replica& replica) override;
  [[nodiscard]] Result<Try*> run(NodeTry& first, NodeTry& second, Deadline deadline,
                                 const CallOptions& options);
  [[nodiscard]] Result<Try*> wait_out(Error refusal, NodeTry& first, NodeTry& second, Deadline deadline,
                                      const CallOptions& options);
  [[nodiscard]] bool may_have_been_repeated(const NodeTry& first, const NodeTry& second,
                                            const CallOptions& options) const noexcept;
  [[nodiscard]] Result<void> enter() { return is_on_its_scheduler() ? Result<void>() : bind_to_scheduler(); }
  [[nodiscard]] bool wants_key(const CallOptions& options) const noexcept {
    return group.options.balance == Balance::hash && options.key.empty();
  }

  ClientOptions options_;
  std::vector<std::array<std::uint64_t, 2>> counts_;
  std::unique_ptr<DedicatedPool> dedicated_;
};

using NodePointer = boost::intrusive_ptr<Node>;

}  // namespace mt::detail::redis
