#pragma once

#include <micro_thread/client/internal/call_timeout.h>
#include <micro_thread/redis/internal/node.h>

namespace mt::detail::redis {

/// A client's servers under one URL and login: it sends each command to the right Node. Whatever uses it
/// holds a reference, so its destructor, which shuts its nodes and may park, runs after the last call.
///
/// It is called only on the client's scheduler, but may be made, configured and destroyed before it has one.
/// The commands have passed `check_command`, and the deadline has the default timeout in it.
class Topology : public boost::intrusive_ref_counter<Topology, boost::thread_unsafe_counter> {
 public:
  Topology(const Topology&) = delete;
  Topology& operator=(const Topology&) = delete;
  virtual ~Topology() = default;

  /// On a shared connection, so no command of these two blocks.
  [[nodiscard]] virtual Result<Reply> call(const Command& command, Deadline deadline,
                                           const CallOptions& options) = 0;
  [[nodiscard]] virtual Outcomes pipeline(std::span<const Command> commands, Deadline deadline,
                                          const CallOptions& options) = 0;
  /// As `outcome_of_transaction` gives it. Nothing blocks inside a transaction.
  [[nodiscard]] virtual Result<Reply> multi(std::span<const Command> commands, Deadline deadline,
                                            const CallOptions& options) = 0;

  /// The node that serves `key`, or with none, any node. It is for connections of their own.
  [[nodiscard]] virtual Result<NodePointer> node_for(std::optional<std::string_view> key,
                                                     Deadline deadline) = 0;
  /// After `error` on such a connection: the node that a redirection names, or null if it is none.
  [[nodiscard]] virtual NodePointer follow(const Error& /*error*/) { return nullptr; }

  /// Options with the same URL, login, database and `cluster`, as `resolve_options` gave them. The caller
  /// then stores them in `settings`. On failure nothing changes.
  [[nodiscard]] virtual Result<void> reconfigure(const ClientOptions& changed) = 0;
  [[nodiscard]] virtual BackendStats stats() const = 0;
  /// The node that has the client's own name in the metrics, and hands its counters on at a reload.
  [[nodiscard]] virtual Node& main_node() noexcept = 0;

  [[nodiscard]] Deadline with_default(Deadline deadline) const noexcept {
    return with_timeout(deadline, settings.timeout);
  }

  ClientOptions settings;
  /// Set once a reload has given the client another. What lasts, as a subscription does, should then move.
  Event replaced;

 protected:
  explicit Topology(ClientOptions its_settings) : settings(std::move(its_settings)) {}
};

using TopologyPointer = boost::intrusive_ptr<Topology>;

/// One server, or a group that the call policy balances. Throws BadResult.
[[nodiscard]] TopologyPointer make_standalone(const ClientOptions& options);

}  // namespace mt::detail::redis
