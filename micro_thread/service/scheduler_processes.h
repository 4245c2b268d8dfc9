#pragma once

#include <micro_thread/service/host_options.h>
#include <micro_thread/sync/event.h>
#include <sys/types.h>

#include <functional>
#include <memory>

namespace mt {
namespace detail {
struct ProcessSet;
}

/// What the body of a child process gets.
struct ChildContext {
  /// Which child it is, from 0.
  std::size_t index = 0;
  /// Set when the parent asks for a stop: take no new work, finish the rest, and return.
  Event stopping{};
};

/// How a child process ended.
struct ProcessEnd {
  int exit_code = 0;  ///< What the body returned; 1 if it threw. Meaningless if `signal` is set.
  int signal = 0;     ///< The signal that killed it, or 0.
};

/// Forked processes that each host a scheduler. They talk through ProcessMailboxes that were made earlier,
/// and end if the parent dies. A child inherits every descriptor and none of the threads, so start them
/// before opening connections or starting threads. Use it from one micro-thread or plain thread at a time.
class SchedulerProcesses {
 public:
  /// Runs in a micro-thread of the child, and gives its exit code. Destructors of globals do not run there.
  using Body = std::function<int(ChildContext& context)>;

  /// Forks the children, each of which runs `body`.
  [[nodiscard]] static Result<SchedulerProcesses> start(Body body, const HostOptions& options = {});

  SchedulerProcesses(SchedulerProcesses&& other) noexcept;
  SchedulerProcesses& operator=(SchedulerProcesses&& other) noexcept;
  /// Stops them with no time to drain.
  ~SchedulerProcesses();

  /// The number of children.
  [[nodiscard]] std::size_t size() const noexcept;
  /// A child's process id.
  [[nodiscard]] pid_t pid(std::size_t index) const;

  /// Waits for a child's end. Several micro-threads of one scheduler may each wait for another child.
  [[nodiscard]] Result<ProcessEnd> wait(std::size_t index, Deadline deadline = {});
  /// Sends SIGKILL, unless the child has been waited for.
  void kill(std::size_t index);

  /// Forks a successor for a child that has ended. `Errc::busy` if it has not.
  [[nodiscard]] Result<void> restart(std::size_t index);

  /// Sets each child's `stopping`, and gives them until `drain_deadline`. Then it cancels their bodies, kills
  /// those that outlast the scheduler's `stop_timeout`, and reaps all. Fails if any had to be cut short.
  Result<void> stop(Deadline drain_deadline);

 private:
  explicit SchedulerProcesses(std::unique_ptr<detail::ProcessSet> set) noexcept;

  std::unique_ptr<detail::ProcessSet> set_;
};

}  // namespace mt
