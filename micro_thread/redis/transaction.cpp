#include <micro_thread/redis/client.h>

#include <micro_thread/redis/internal/client_state.h>
#include <micro_thread/redis/internal/cluster/slots.h>
#include <micro_thread/redis/internal/dedicated/placement.h>
#include <micro_thread/redis/internal/setback.h>

namespace mt::redis {

using detail::redis::Borrowed;
using detail::redis::TopologyPointer;

struct Transaction::State {
  State(TopologyPointer its_topology, Borrowed its_connection, std::string_view its_key)
      : topology(std::move(its_topology)), connection(std::move(its_connection)), key(its_key) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    detail::check(!is_busy, "a Redis Transaction was destroyed while a micro-thread used it");
    connection->must_unwatch = is_watching;
  }

  /// Whether any of them may block.
  [[nodiscard]] Result<bool> check(std::span<const Command> commands) const {
    if (topology->main_node().group.scheduler != detail::Scheduler::current())
      return Error(Errc::wrong_scheduler, "call");
    if (is_busy) return Error(Errc::busy, "call");
    if (topology->settings.cluster) {
      if (const auto common = detail::redis::common_key(commands, key); !common) return common.error();
    }
    return detail::redis::check_commands(commands);
  }

  TopologyPointer topology;
  Borrowed connection;
  std::string key;
  bool is_watching = true;
  bool is_busy = false;
};

Result<Transaction> Client::watch(const Keys& keys, Deadline deadline) const {
  using detail::redis::CommandAccess;
  const Result<TopologyPointer> entered = state_->enter();
  if (!entered) return entered.error();
  Command watch("WATCH");
  CommandAccess::add_keys(watch, keys);
  if (!CommandAccess::is_whole(watch) || keys.size() == 0)
    return detail::fail_fairly(Error(std::errc::invalid_argument, "watch").with_reason("it needs a key"));
  deadline = (*entered)->with_default(deadline);
  Result<Borrowed> placed =
      place(**entered, keys[0], deadline, {}, [&](Borrowed& connection) -> Result<void> {
        const Result<Reply> reply = std::move(connection.run({&watch, 1}, deadline).front());
        if (!reply) return reply.error().with_sent(false);
        return {};
      });
  if (!placed) return placed.error();
  return Transaction(std::make_unique<Transaction::State>(*entered, std::move(*placed), keys[0]));
}

Transaction::Transaction(std::unique_ptr<State> state) noexcept : state_(std::move(state)) {}
Transaction::Transaction(Transaction&&) noexcept = default;
Transaction& Transaction::operator=(Transaction&&) noexcept = default;
Transaction::~Transaction() = default;

Result<Reply> Transaction::run(std::span<const Command> commands, bool commits, Deadline deadline) {
  if (!state_)
    return detail::fail_fairly(Error(Errc::closed, "call").with_reason("the transaction has ended"));
  State& state = *state_;
  const Result<bool> blocks = state.check(commands);
  if (!blocks) return detail::fail_fairly(blocks.error());
  if (commits || !*blocks) deadline = state.topology->with_default(deadline);

  std::unique_ptr<bool, void (*)(bool*)> in_use(&(state.is_busy = true), [](bool* flag) { *flag = false; });
  Result<Reply> outcome = commits ? state.connection.run_transaction(commands, deadline)
                                  : std::move(state.connection.run(commands, deadline, *blocks).front());
  in_use.reset();

  // The keys are on their way to another node, where the watch does not hold.
  const bool has_moved = !outcome && !outcome.error().may_have_been_sent() &&
                         (state.topology->follow(outcome.error()) || outcome.error() == Code::try_again);
  if (commits && (outcome || outcome.failed_with(Code::conflict))) state.is_watching = false;
  if (commits || has_moved || !state.connection->is_open()) state_.reset();
  if (has_moved) return Error(Code::conflict, "call").with_reason("its slot is moving");
  return outcome;
}

}  // namespace mt::redis
