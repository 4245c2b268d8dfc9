#include <micro_thread/redis/client.h>

#include <micro_thread/redis/internal/client_state.h>
#include <micro_thread/redis/internal/dedicated/placement.h>
#include <micro_thread/redis/internal/script_state.h>

namespace mt::redis {
namespace {

using detail::redis::check_commands;
using detail::redis::CommandRow;
using detail::redis::Outcomes;
using detail::redis::TopologyPointer;

bool is_wait(const Command& command) noexcept {
  return detail::redis::row_of(command).use == CommandRow::Use::wait;
}

Error lone_wait() noexcept {
  return Error(std::errc::invalid_argument, "check the command")
      .with_reason("WAIT is about its own connection's writes: put it in a pipeline, after them");
}

[[gnu::noinline]] Result<Reply> run_alone(detail::redis::Topology& topology, const Command& command,
                                          Deadline deadline, const CallOptions& options) {
  if (is_wait(command)) return detail::fail_fairly(lone_wait());
  return std::move(run_blocking(topology, {&command, 1}, deadline, options).front());
}

}  // namespace

Client::Client(ClientOptions options)
    : state_(std::make_shared<detail::redis::ClientState>(std::move(options))) {}

Client::Client(std::string_view url) : Client(ClientOptions{.url = std::string(url)}) {}

Result<Reply> Client::run(const Command& command, Deadline deadline, const CallOptions& options) const {
  const Result<TopologyPointer> entered = state_->enter();
  if (!entered) return entered.error();
  detail::redis::Topology& topology = **entered;
  const Result<bool> blocks = detail::redis::check_command(command);
  if (!blocks) return detail::fail_fairly(blocks.error());
  if (*blocks) return run_alone(topology, command, deadline, options);
  return topology.call(command, topology.with_default(deadline), options);
}

Outcomes Client::pipeline(std::span<const Command> commands, Deadline deadline,
                          const CallOptions& options) const {
  if (commands.empty()) return {};
  const auto fail_all = [&](const Error& why) { return Outcomes(commands.size(), why); };
  const Result<TopologyPointer> entered = state_->enter();
  if (!entered) return fail_all(entered.error());
  detail::redis::Topology& topology = **entered;
  const Result<bool> blocks = check_commands(commands);
  if (!blocks) return fail_all(detail::fail_fairly(blocks.error()));
  if (is_wait(commands.front())) return fail_all(detail::fail_fairly(lone_wait()));
  if (*blocks) return run_blocking(topology, commands, deadline, options);
  return topology.pipeline(commands, topology.with_default(deadline), options);
}

Result<Reply> Client::run_multi(std::span<const Command> commands, Deadline deadline,
                                const CallOptions& options) const {
  const Result<TopologyPointer> entered = state_->enter();
  if (!entered) return entered.error();
  if (const Result<bool> checked = check_commands(commands); !checked)
    return detail::fail_fairly(checked.error());
  return (*entered)->multi(commands, (*entered)->with_default(deadline), options);
}

Result<Reply> Client::run_script(const ScriptCall& script, Deadline deadline,
                                 const CallOptions& options) const {
  using detail::redis::ScriptState;
  const Result<TopologyPointer> entered = state_->enter();
  if (!entered) return entered.error();
  detail::redis::Topology& topology = **entered;
  const Command by_digest = ScriptState::by_digest(script);
  if (const Result<bool> checked = detail::redis::check_command(by_digest); !checked)
    return detail::fail_fairly(checked.error());
  deadline = topology.with_default(deadline);
  Result<Reply> outcome = topology.call(by_digest, deadline, options);
  if (!outcome.failed_with(Code::no_script)) return outcome;
  const bool may_have_run = outcome.error().may_have_been_sent();
  if (may_have_run && !options.idempotent) return outcome;
  outcome = topology.call(script.command(), deadline, options);
  if (!outcome && may_have_run) return outcome.error().with_sent();
  return outcome;
}

Result<void> Client::configure(ClientOptions options) { return state_->configure(std::move(options)); }

BackendStats Client::stats() const { return state_->stats(); }

}  // namespace mt::redis
