#include <micro_thread/net/internal/bare_io.h>

#include <fcntl.h>
#include <micro_thread/net/internal/io_call.h>
#include <micro_thread/net/internal/wait_events.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sched/internal/scheduler.h>

#include <csignal>

namespace mt::detail::bare {
namespace {

/// Repeats `attempt`, a system call that cannot block, until it gives something other than EAGAIN.
/// `events` is what to wait for in between; zero means that epoll cannot tell, so it is a short sleep.
template <class Attempt>
Result<std::size_t> repeat(int fd, std::uint32_t events, Deadline deadline, const char* step,
                           Attempt attempt) {
  if (auto begun = begin_wait(step); !begun) return begun.error();
  while (true) {
    const ssize_t result = attempt();
    if (result >= 0) return static_cast<std::size_t>(result);
    if (errno == EINTR) continue;
    if (errno != EAGAIN) return Error::from_errno(errno, step);
    if (deadline.passed()) return Error(Errc::timed_out, step);
    if (events == 0) {
      if (auto slept = sleep_until(std::min<Deadline>(deadline, std::chrono::milliseconds(1))); !slept)
        return slept.error();
    } else if (auto ready = wait_events(fd, events, deadline, step); !ready) {
      return ready.error();
    }
  }
}

/// For calls with no flag like MSG_DONTWAIT. The descriptor's mode is the user's again afterwards.
template <class Call>
ssize_t without_blocking(int fd, Call call) {
  const int mode = ::fcntl(fd, F_GETFL);
  if (mode < 0 || (mode & O_NONBLOCK) != 0) return call();
  ::fcntl(fd, F_SETFL, mode | O_NONBLOCK);
  const ssize_t result = call();
  const int error = errno;
  ::fcntl(fd, F_SETFL, mode);
  errno = error;
  return result;
}

/// A pipe has no MSG_NOSIGNAL, so the signal is blocked, and taken if this write raised it.
ssize_t write_without_signal(int fd, std::string_view bytes) {
  sigset_t pipe;
  sigset_t before;
  ::sigemptyset(&pipe);
  ::sigaddset(&pipe, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &pipe, &before);
  const ssize_t result = ::write(fd, bytes.data(), bytes.size());
  const int error = errno;
  const timespec at_once{};
  if (result < 0 ? error == EPIPE : static_cast<std::size_t>(result) < bytes.size())
    ::sigtimedwait(&pipe, nullptr, &at_once);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = error;
  return result;
}

template <class WriteSome>
Result<std::size_t> write_in_pieces(int fd, std::string_view bytes, Deadline deadline, WriteSome write_some) {
  for (std::string_view rest = bytes; !rest.empty();) {
    Result<std::size_t> written = repeat(fd, EPOLLOUT, deadline, "send", [&] { return write_some(rest); });
    if (!written) return written;
    rest.remove_prefix(*written);
  }
  return bytes.size();
}

std::uint32_t room_events(const sockaddr* peer) noexcept {
  return peer != nullptr && peer->sa_family == AF_UNIX ? 0 : std::uint32_t{EPOLLOUT};
}

constexpr int send_flags = MSG_DONTWAIT | MSG_NOSIGNAL;

}  // namespace

Result<std::size_t> read(int fd, std::span<char> into, Deadline deadline) {
  if (into.empty()) return 0U;
  return repeat(fd, EPOLLIN, deadline, "recv", [&] {
    const ssize_t result = ::recv(fd, into.data(), into.size(), MSG_DONTWAIT);
    if (result >= 0 || errno != ENOTSOCK) return result;
    return without_blocking(fd, [&] { return ::read(fd, into.data(), into.size()); });
  });
}

Result<std::size_t> write_all(int fd, std::string_view bytes, Deadline deadline) {
  return write_in_pieces(fd, bytes, deadline, [fd](std::string_view rest) {
    const ssize_t result = ::send(fd, rest.data(), rest.size(), send_flags);
    if (result >= 0 || errno != ENOTSOCK) return result;
    return without_blocking(fd, [&] { return write_without_signal(fd, rest); });
  });
}

Result<std::size_t> recvfrom(int fd, std::span<char> into, int flags, sockaddr* from, socklen_t* from_size,
                             Deadline deadline) {
  return repeat(fd, EPOLLIN, deadline, "recv", [&] {
    return ::recvfrom(fd, into.data(), into.size(), flags | MSG_DONTWAIT, from, from_size);
  });
}

Result<std::size_t> sendto(int fd, std::string_view bytes, int flags, const sockaddr* to, socklen_t to_size,
                           Deadline deadline) {
  return repeat(fd, room_events(to), deadline, "send",
                [&] { return ::sendto(fd, bytes.data(), bytes.size(), flags | send_flags, to, to_size); });
}

Result<std::size_t> send_all(int fd, std::string_view bytes, int flags, Deadline deadline) {
  return write_in_pieces(fd, bytes, deadline, [&](std::string_view rest) {
    return ::send(fd, rest.data(), rest.size(), flags | send_flags);
  });
}

Result<std::size_t> connect(int fd, const sockaddr* peer, socklen_t size, Deadline deadline) {
  const IoCall call(IoCall::Kind::connect, peer, size);
  return repeat(fd, room_events(peer), deadline, "connect",
                [&] { return without_blocking(fd, [&] { return call.make(fd); }); });
}

Result<std::size_t> accept(int fd, sockaddr* peer, socklen_t* size, Deadline deadline) {
  if (const int mode = ::fcntl(fd, F_GETFL); mode >= 0 && (mode & O_NONBLOCK) == 0)
    ::fcntl(fd, F_SETFL, mode | O_NONBLOCK);
  // Not close-on-exec: the new descriptor is the user's, as from plain accept.
  return repeat(fd, EPOLLIN, deadline, "accept",
                [&] { return ::accept(fd, peer, size); });  // NOLINT(android-cloexec-accept)
}

}  // namespace mt::detail::bare
