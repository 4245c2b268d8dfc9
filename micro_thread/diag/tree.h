#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace mt {

/// The options of `inspect`.
struct InspectOptions {
  /// Adds each micro-thread's backtrace and its stack's high-water mark, at some microseconds each.
  bool stacks = false;
  /// A scheduler that gives no sign of life for this long is reported as stuck.
  Duration patience = std::chrono::seconds(1);
};

/// Micro-threads under one node that have the same state, operation and backtrace, and the same name but for
/// its numbers. Past 64 such names under a node, the rest count as one.
struct TreeNode {
  std::size_t depth = 0;  ///< Its parent is the nearest earlier node of a lesser depth.
  std::size_t count = 0;  ///< How many micro-threads it stands for.
  std::uint64_t id = 0;   ///< Of the one that has waited longest. Ids count from 0 in each scheduler.
  std::string name;       ///< With `*` for numbers that differ.
  /// "new", "ready" or "waiting". None is running, because the inspection is.
  std::string state;
  bool cancelled = false;  ///< Whether they are cancelled.
  std::string operation;   ///< Such as "recv" or "lock".
  /// The peer, mailbox or lock: the first three that differ, and then "...".
  std::vector<std::string> subjects;
  Duration waited{};                   ///< The longest.
  std::optional<Duration> timer;       ///< Until the first of their waits ends by itself.
  std::optional<Duration> deadline;    ///< The least that is left of their inherited deadlines.
  std::vector<std::string> backtrace;  ///< Innermost first.
  /// The most, in whole pages. Stacks are reused, so it counts earlier users. Zero for a thread's own stack.
  std::size_t stack_used = 0;
};

/// The micro-threads of one scheduler.
struct SchedulerTree {
  std::string name;               ///< The scheduler's name.
  int os_thread = 0;              ///< The id of its thread.
  Duration cpu_time{};            ///< The CPU time that its thread has used.
  std::size_t micro_threads = 0;  ///< How many it has.
  /// Parents come before their children. It is empty for a stuck scheduler.
  std::vector<TreeNode> nodes;
  /// If the scheduler is stuck: which micro-thread holds it, and how.
  std::string stuck;
  /// That micro-thread's backtrace. For one that spins, this needs the Watchdog's signal handler.
  std::vector<std::string> stuck_in;
};

/// Looks at every scheduler of this process. Each lists its micro-threads 200 µs at a time and serves in
/// between, so the picture is not of one instant. It parks a micro-thread, whatever its deadline, or blocks a
/// plain thread.
[[nodiscard]] Result<std::vector<SchedulerTree>> inspect(const InspectOptions& options = {});

/// Indented lines, with control characters escaped.
[[nodiscard]] std::string to_text(std::span<const SchedulerTree> trees);

}  // namespace mt
