#include <micro_thread/redis/internal/topology.h>

namespace mt::detail::redis {
namespace {

class Standalone final : public Topology {
 public:
  explicit Standalone(const ClientOptions& options) : Topology(options), node_(new Node(options)) {}
  ~Standalone() override { node_->shut(); }

  Result<Reply> call(const Command& command, Deadline deadline, const CallOptions& options) override {
    return node_->call(command, deadline, options);
  }

  Outcomes pipeline(std::span<const Command> commands, Deadline deadline,
                    const CallOptions& options) override {
    return node_->send(Batch(commands), deadline, options);
  }

  Result<Reply> multi(std::span<const Command> commands, Deadline deadline,
                      const CallOptions& options) override {
    Batch batch;
    batch.add_transaction(commands);
    Outcomes outcomes = node_->send(batch, deadline, options);
    return outcome_of_transaction(outcomes);
  }

  Result<NodePointer> node_for(std::optional<std::string_view> /*key*/, Deadline /*deadline*/) override {
    return node_;
  }

  Result<void> reconfigure(const ClientOptions& changed) override { return node_->reconfigure(changed); }
  [[nodiscard]] BackendStats stats() const override { return node_->stats(); }
  Node& main_node() noexcept override { return *node_; }

 private:
  NodePointer node_;
};

}  // namespace

TopologyPointer make_standalone(const ClientOptions& options) { return new Standalone(options); }

}  // namespace mt::detail::redis
