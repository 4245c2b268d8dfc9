#include <sync_frame/internal/worker/deferred_accept.h>

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <utility>

namespace mt::detail::frame {
namespace {

constexpr Duration churn_period = std::chrono::milliseconds(100);
/// Connections churn while, on average, one comes and one goes in this time.
constexpr Duration churn_gap = std::chrono::milliseconds(2);

}  // namespace

void DeferredAccept::update() noexcept {
  const Duration elapsed = now() - period_began_;
  if (!is_allowed_ || elapsed < churn_period) return;
  period_began_ += elapsed;
  const std::uint64_t churn =
      std::min(std::exchange(accepted_, 0), ended_ - std::exchange(ended_before_, ended_));
  set(std::cmp_greater_equal(churn, elapsed / churn_gap));
}

// The workers share the socket, so each sets it anew while it is busy, and clears it only once.
void DeferredAccept::set(bool is_on) noexcept {
  const int seconds = is_on ? 1 : 0;
  if (std::exchange(is_on_, is_on) || is_on)
    ::setsockopt(listener_, IPPROTO_TCP, TCP_DEFER_ACCEPT, &seconds, sizeof seconds);
}

}  // namespace mt::detail::frame
