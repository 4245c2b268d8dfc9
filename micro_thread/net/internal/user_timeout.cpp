#include <micro_thread/net/internal/user_timeout.h>

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <micro_thread/net/detail/keepalive.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include <optional>
#include <utility>

namespace mt::detail {
namespace {

constexpr int keepalive_probes = 5;
constexpr std::int64_t smallest_first_window = 1024;

void set_tcp_option(int fd, int option, int value) noexcept {
  ::setsockopt(fd, IPPROTO_TCP, option, &value, sizeof value);
}

std::optional<int> read_user_timeout(int fd) noexcept {
  int value = 0;
  socklen_t size = sizeof value;
  if (::getsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &value, &size) != 0) return {};
  return value;
}

bool is_a_timeout(Duration span) noexcept { return span > Duration::zero() && span != Duration::max(); }

// Ours are an odd number of milliseconds. That mark survives an accept and a move to another process, and
// tells them from one that the program set, which is left alone.
int to_marked_milliseconds(Duration span) noexcept {
  if (!is_a_timeout(span)) return 0;
  return static_cast<int>(std::min<std::int64_t>(span / std::chrono::milliseconds(1), INT32_MAX)) | 1;
}
bool is_marked(int milliseconds) noexcept { return milliseconds % 2 == 1; }

}  // namespace

// The probes fill the second half of the timeout, so that one lost probe costs nothing.
KeepalivePace keepalive_pace(Duration user_timeout) noexcept {
  const Duration span = is_a_timeout(user_timeout) ? user_timeout : std::chrono::minutes(2);
  const auto seconds = [](Duration part) {
    return static_cast<int>(std::clamp<std::int64_t>(part / std::chrono::seconds(1), 1, INT16_MAX));
  };
  return {seconds(span / 2), seconds(span / 2 / keepalive_probes), keepalive_probes};
}

void set_keepalive_probes(int fd, Duration user_timeout) noexcept {
  const KeepalivePace pace = keepalive_pace(user_timeout);
  const int on = 1;
  set_tcp_option(fd, TCP_KEEPIDLE, pace.idle_seconds);
  set_tcp_option(fd, TCP_KEEPINTVL, pace.interval_seconds);
  set_tcp_option(fd, TCP_KEEPCNT, pace.probes);
  ::setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
}

void set_keepalive(int fd, Duration user_timeout) noexcept {
  if (!read_user_timeout(fd)) return;
  set_keepalive_probes(fd, user_timeout);
  set_tcp_option(fd, TCP_USER_TIMEOUT, to_marked_milliseconds(user_timeout));
}

void UserTimeout::set(Duration timeout) noexcept { milliseconds_ = to_marked_milliseconds(timeout); }

void UserTimeout::review(int fd) noexcept {
  const int current = read_user_timeout(fd).value_or(-1);
  in_force_ = is_marked(current);
  if (!started_) was_inherited_ = in_force_;
  if (in_force_) milliseconds_ = current;
  if (milliseconds_ == 0 || (current != 0 && !in_force_)) {
    window_left_ = INT64_MAX;
    return;
  }
  if (!std::exchange(started_, true)) {
    window_left_ += smallest_first_window;
    if (window_left_ >= 0) return apply(fd, true);
  }

  // In this order, an acknowledgement between the two can only make the window seem smaller. Before Linux
  // 5.4 it reads as zero.
  int queued = 0;
  ::ioctl(fd, SIOCOUTQ, &queued);
  tcp_info info{};
  socklen_t size = sizeof info;
  ::getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size);
  window_left_ = std::int64_t{info.tcpi_snd_wnd} - queued;
  // The window also fills when the peer has vanished, but one that only holds back goes on acknowledging.
  const bool has_vanished =
      info.tcpi_retransmits > 1 && info.tcpi_last_ack_recv >= static_cast<unsigned>(milliseconds_);
  apply(fd, window_left_ >= 0 || has_vanished);
}

void UserTimeout::on_release(int fd) noexcept {
  if (in_force_ && !was_inherited_ && is_marked(read_user_timeout(fd).value_or(0))) apply(fd, false);
}

void UserTimeout::apply(int fd, bool wanted) noexcept {
  if (std::exchange(in_force_, wanted) != wanted)
    set_tcp_option(fd, TCP_USER_TIMEOUT, wanted ? milliseconds_ : 0);
}

}  // namespace mt::detail
