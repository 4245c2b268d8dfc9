#include <sync_frame/internal/master/systemd.h>

#include <micro_thread/http/detail/text.h>
#include <micro_thread/net/wait_fd.h>
#include <micro_thread/sched/current.h>
#include <sync_frame/internal/master/environment.h>

#include <charconv>

namespace mt::detail::frame {
namespace {

// A new socket each time, as the manager's is new after it has re-executed.
Result<void> send_state(std::string_view state) {
  const std::string_view path = variable("NOTIFY_SOCKET");
  const Result<Endpoint> manager = Endpoint::parse(fmt::format("unix:{}", path));
  if (!manager) return manager.error().with_step("read NOTIFY_SOCKET");
  const UniqueFd socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  // Only a connected socket hears when the other has room.
  if (::connect(socket.get(), manager->data(), manager->size()) != 0)
    return Error::from_errno(errno, "notify systemd", path);
  while (::send(socket.get(), state.data(), state.size(), MSG_NOSIGNAL) < 0) {
    if (errno != EAGAIN) return Error::from_errno(errno, "notify systemd", path);
    if (auto room = wait_writable(socket.get()); !room) return room;
  }
  return {};
}

}  // namespace

std::vector<InheritedSocket> sockets_from_systemd() {
  constexpr int first_fd = 3;
  std::vector<InheritedSocket> sockets;
  if (leading_number(variable("LISTEN_PID")) != ::getpid()) return sockets;
  std::string_view names = variable("LISTEN_FDNAMES");
  for (int index = 0; index < leading_number(variable("LISTEN_FDS")); ++index) {
    sockets.push_back({claim_inherited(first_fd + index), std::string(http::cut(names, ':')), true});
  }
  return sockets;
}

bool is_child_of_systemd() noexcept {
  // A user's manager says who it is.
  return !variable("NOTIFY_SOCKET").empty() &&
         (::getppid() == 1 || ::getppid() == leading_number(variable("MANAGERPID")));
}

void ServiceManager::notify(std::string state) {
  constexpr std::size_t most_unsent = 64;
  if (variable("NOTIFY_SOCKET").empty()) return;
  // Only reloads can pile up, and one more says nothing new. Each is two states.
  const std::size_t count = unsent_.size();
  if (count >= most_unsent && unsent_[count - 2].starts_with("RELOADING") && unsent_.back() == "READY=1")
    unsent_.resize(count - 2);
  if (count >= most_unsent && state.starts_with("RELOADING") && unsent_.back().starts_with("RELOADING"))
    unsent_.pop_back();
  unsent_.push_back(std::move(state));
  if (!std::exchange(is_sending_, true)) sender_.spawn([this] { send_all(); }, {.name = "systemd"}).value();
}

void ServiceManager::notify_reloading() {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  notify(fmt::format("RELOADING=1\nMONOTONIC_USEC={}", time / std::chrono::microseconds(1)));
}

void ServiceManager::send_all() {
  for (; !unsent_.empty(); unsent_.pop_front()) {
    const Result<void> sent = send_state(unsent_.front());
    if (!sent && !sent.failed_with(Errc::cancelled)) log::warning("{}", sent.error());
  }
  is_sending_ = false;
}

void ServiceManager::flush(Deadline deadline) {
  if (!sender_.wait(deadline))
    log::warning("systemd has not been told {:?}: its socket is full", unsent_.back());
}

void ServiceManager::start_watchdog(bool is_successor, std::function<bool()> is_alive) {
  const std::string_view text = variable("WATCHDOG_USEC");
  std::uint64_t microseconds = 0;
  std::from_chars(text.begin(), text.end(), microseconds);
  const std::string_view watched = variable("WATCHDOG_PID");
  if (microseconds == 0 || !(watched.empty() || is_successor || leading_number(watched) == ::getpid()))
    return;
  // A quarter, so that one ping may go missing at an upgrade.
  const Duration period =
      std::chrono::microseconds(std::clamp<std::uint64_t>(microseconds / 4, 1000, 60'000'000));
  const auto ping = [this, period, is_alive = std::move(is_alive)] {
    while (sleep(period)) {
      if (is_alive() && unsent_.empty()) notify("WATCHDOG=1");
    }
  };
  watchdog_.spawn(ping, {.name = "systemd"}).value();
}

}  // namespace mt::detail::frame
