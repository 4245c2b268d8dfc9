// connect and accept, which have no MSG_DONTWAIT.

#include <fcntl.h>
#include <micro_thread/hook/internal/waiting.h>
#include <sys/stat.h>

#include <array>
#include <atomic>

namespace mt::detail::hook {
namespace {

/// The socket is non-blocking for just this call. Nobody else has a use for one that is still connecting.
int try_connect(int fd, const sockaddr* peer, socklen_t size) {
  const int mode = ::fcntl(fd, F_GETFL);
  ::fcntl(fd, F_SETFL, mode | O_NONBLOCK);
  const int error = libc().connect(fd, peer, size) == 0 ? 0 : errno;
  ::fcntl(fd, F_SETFL, mode);
  return error;
}

int parking_connect(int fd, const sockaddr* peer, socklen_t size) {
  DescriptorWait wait(fd, POLLOUT, "connect");
  if (!wait.may_block() || socket_option(fd, SO_TYPE) < 0) return libc().connect(fd, peer, size);
  const int first = try_connect(fd, peer, size);
  for (int error = first; error != 0; error = try_connect(fd, peer, size)) {
    const bool has_no_room = error == EAGAIN && peer->sa_family == AF_UNIX;
    if (error != EINPROGRESS && error != EALREADY && !has_no_room) return fail_with(error);
    if (!(has_no_room ? wait.for_a_moment() : wait.until_ready()))
      return fail_with(errno == EAGAIN ? first : errno);  // That is how libc reports SO_SNDTIMEO here.
  }
  return 0;
}

/// Threads and processes share listeners, and their mode with them. So hooked callers take turns to look and
/// then accept, and none is left blocking by another that was quicker.
class AcceptTurn {
 public:
  explicit AcceptTurn(int fd) noexcept : fd_(fd) {
    struct stat status{};
    ::fstat(fd, &status);
    std::atomic<pid_t>& holder = holders_[status.st_ino % holders_.size()];
    const pid_t self = ::getpid();  // A forked child does not wait for its parent's threads.
    if (holder.exchange(self) == self) return;
    holder_ = &holder;
    is_mine_ = lock(F_WRLCK) || (errno != EAGAIN && errno != EACCES);
  }
  AcceptTurn(const AcceptTurn&) = delete;
  AcceptTurn& operator=(const AcceptTurn&) = delete;
  ~AcceptTurn() {
    const int before = errno;
    if (is_mine_) lock(F_UNLCK);
    if (holder_ != nullptr) *holder_ = 0;
    errno = before;
  }

  explicit operator bool() const noexcept { return is_mine_; }

 private:
  bool lock(short type) const noexcept {
    struct flock range{};
    range.l_type = type;
    return ::fcntl(fd_, F_SETLK, &range) == 0;
  }

  static inline constinit std::array<std::atomic<pid_t>, 64>
      holders_{};  // A record lock is a whole process's.

  int fd_;
  std::atomic<pid_t>* holder_ = nullptr;
  bool is_mine_ = false;
};

int parking_accept(int fd, sockaddr* peer, socklen_t* size, int flags) {
  const auto accept = [&] { return libc().accept4(fd, peer, size, flags); };
  DescriptorWait wait(fd, POLLIN, "accept");
  const bool has_bad_flags = (flags & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)) != 0;
  if (has_bad_flags || !wait.may_block() || socket_option(fd, SO_ACCEPTCONN) != 1) return accept();
  if (wait.is_cut_short()) return -1;
  return static_cast<int>(wait.repeat([&] {
    if (events_now(fd, POLLIN) == 0) return fail_with(EAGAIN);
    const AcceptTurn turn(fd);
    return turn && events_now(fd, POLLIN) != 0 ? accept() : fail_with(EAGAIN);
  }));
}

}  // namespace

extern "C" {

int connect(int fd, const sockaddr* peer, socklen_t size) {
  if (!is_on()) return libc().connect(fd, peer, size);
  return keeping_errno([&] { return parking_connect(fd, peer, size); });
}

int accept(int fd, sockaddr* peer, socklen_t* size) {
  if (!is_on()) return libc().accept(fd, peer, size);
  return keeping_errno([&] { return parking_accept(fd, peer, size, 0); });
}

int accept4(int fd, sockaddr* peer, socklen_t* size, int flags) {
  if (!is_on()) return libc().accept4(fd, peer, size, flags);
  return keeping_errno([&] { return parking_accept(fd, peer, size, flags); });
}

}  // extern "C"

}  // namespace mt::detail::hook
