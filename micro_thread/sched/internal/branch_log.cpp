#include <micro_thread/sched/internal/branch_log.h>

#include <micro_thread/base/internal/report.h>
#include <micro_thread/sched/internal/micro_thread.h>

namespace mt::detail {
namespace {

constexpr std::size_t longest_path = 1000;

std::string label_of(const MicroThread& thread) {
  if (thread.name_size != 0) return fmt::format("\"{}\"", printable(thread.name()));
  return thread.job.index != Job::no_index ? fmt::format("task {}", thread.job.index)
                                           : fmt::format("micro-thread {}", thread.id);
}

}  // namespace

void BranchLog::on_park(const MicroThread& thread, TimePoint time) {
  Branch& branch = branches_[&thread];
  branch.parked_at = time;
  branch.latest_child.clear();
}

void BranchLog::on_wake(const MicroThread& thread, TimePoint time) {
  Branch& branch = branches_[&thread];
  const Duration waited = std::max(time, branch.parked_at) - branch.parked_at;
  if (std::string_view(thread.waiting_in) == "join") {
    if (!branch.latest_child.empty() && waited >= branch.join.waited)
      branch.join = {waited, std::move(branch.latest_child)};
  } else if (waited > branch.wait.waited) {
    const WaitText what = thread.describe_wait();
    branch.wait = {waited, fmt::format("{} in {}{}{}", duration_text(waited), what.operation,
                                       what.subject.empty() ? "" : " ", printable(what.subject))};
  }
}

void BranchLog::on_end(const MicroThread& thread) {
  std::string text = label_of(thread);
  if (const auto node = branches_.extract(&thread)) {
    const Branch& own = node.mapped();
    if (own.join.waited > own.wait.waited) {
      text += " > " + own.join.text.substr(0, longest_path);
    } else if (!own.wait.text.empty()) {
      text += ", after " + own.wait.text;
    }
  }
  if (const auto owner = branches_.find(thread.scope->owner()); owner != branches_.end())
    owner->second.latest_child = std::move(text);
}

}  // namespace mt::detail
