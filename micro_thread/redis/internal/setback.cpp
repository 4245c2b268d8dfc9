#include <micro_thread/redis/internal/setback.h>

#include <micro_thread/net/tls_error.h>
#include <micro_thread/sched/current.h>

namespace mt::detail::redis {
namespace {

constexpr unsigned redirections_with_no_pause = 4;
constexpr Duration longest_pause_between_tries = std::chrono::milliseconds(100);

bool is_of_the_connection(const Error& error) noexcept {
  // A call that was shed must not come back.
  if (error == Errc::timed_out) return error.step() != "call";
  const std::error_category& category = error.code().category();
  return error == Errc::closed || error == Errc::end_of_stream || error == Errc::unresolved ||
         error.code() == tls::Code::cut_short || category == std::system_category() ||
         (category == std::generic_category() && error != std::errc::invalid_argument);
}

}  // namespace

Setback setback_of(const Error& error) noexcept {
  const bool was_sent = error.may_have_been_sent();
  if (is_of_the_connection(error)) return was_sent ? Setback::lost : Setback::unreachable;
  if (was_sent) return Setback::lasting;
  if (error == Code::moved || error == Code::ask) return Setback::redirected;
  const bool will_pass = error == Code::try_again || error == Code::cluster_down || is_refusal(error);
  return will_pass ? Setback::refused : Setback::lasting;
}

Result<void> Patience::wait(const Error& cause) noexcept {
  const TimePoint time = now();
  if (end_ == TimePoint::min()) end_ = saturating_add(time, limit_);
  const TimePoint due = std::min(deadline_, current_deadline()).time();
  if (time >= due) return cause;
  if (setback_of(cause) == Setback::redirected && ++redirections_ <= redirections_with_no_pause) return {};
  if (time + pause_ >= std::min(end_, due)) return cause;
  const Result<void> slept = sleep(pause_);
  pause_ = std::min(2 * pause_, longest_pause_between_tries);
  if (!slept) return Error(slept.error().code(), "call", cause.peer()).with_sent(cause.may_have_been_sent());
  return {};
}

bool spend_retry(Node& node, std::size_t& repeats) noexcept {
  if (repeats >= node.group.options.retries || !node.budget.spend_on_retry(node.group)) return false;
  ++repeats;
  ++node.group.stats.retries;
  return true;
}

}  // namespace mt::detail::redis
