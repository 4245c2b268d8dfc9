// read, recv and their kin.

#include <micro_thread/hook/internal/files.h>
#include <micro_thread/hook/internal/transfer.h>
#include <micro_thread/hook/internal/waiting.h>

#include <climits>

namespace mt::detail::hook {
namespace {

bool receive_may_park(int flags) noexcept {
  return (flags & (MSG_DONTWAIT | MSG_ERRQUEUE | MSG_OOB)) == 0 && is_on();
}

[[gnu::noinline]] ssize_t parking_read(int fd, void* buffer, std::size_t size) {
  return keeping_errno([&] {
    const ssize_t done = socket_recvfrom(fd, buffer, size, 0, nullptr, nullptr);
    const iovec piece{buffer, size};
    return done < 0 && errno == ENOTSOCK ? other_readv(fd, {&piece, 1}) : done;
  });
}

/// As in the kernel, the timeout is only looked at after each message.
int receive_many(int fd, std::span<mmsghdr> messages, int flags, timespec* timeout) {
  const Deadline limit = timeout != nullptr ? to_duration(*timeout) : Duration::max();
  const OpenFile file(fd);
  int count = 0;
  for (mmsghdr& message : messages) {
    const bool has_enough = count != 0 && (flags & MSG_WAITFORONE) != 0;
    const int own_flags = flags & ~MSG_WAITFORONE;
    const ssize_t size = has_enough ? libc().recvmsg(fd, &message.msg_hdr, own_flags | MSG_DONTWAIT)
                                    : socket_recvmsg(fd, &message.msg_hdr, own_flags);
    if (size < 0) return count != 0 ? count : -1;
    message.msg_len = static_cast<unsigned>(size);
    ++count;
    if (timeout != nullptr) *timeout = to_timespec(limit.remaining());
    if (limit.passed() || file.is_lost()) break;
  }
  return count;
}

}  // namespace

extern "C" {

ssize_t read(int fd, void* buffer, std::size_t size) {
  if (size == 0 || is_known_file(fd) || !is_on()) return libc().read(fd, buffer, size);
  return parking_read(fd, buffer, size);
}

ssize_t readv(int fd, const iovec* buffers, int count) {
  if (count <= 0 || count > IOV_MAX || buffers == nullptr || is_known_file(fd) || !is_on())
    return libc().readv(fd, buffers, count);
  const Pieces pieces(buffers, static_cast<std::size_t>(count));
  if (next_piece(pieces, 0).iov_len == 0) return libc().readv(fd, buffers, count);
  return keeping_errno([&] {
    msghdr message{};
    message.msg_iov = const_cast<iovec*>(buffers);
    message.msg_iovlen = pieces.size();
    const ssize_t done = socket_recvmsg(fd, &message, 0);
    return done < 0 && errno == ENOTSOCK ? other_readv(fd, pieces) : done;
  });
}

ssize_t recv(int fd, void* buffer, std::size_t size, int flags) {
  if (!receive_may_park(flags)) return libc().recv(fd, buffer, size, flags);
  return keeping_errno([&] { return socket_recvfrom(fd, buffer, size, flags, nullptr, nullptr); });
}

ssize_t recvfrom(int fd, void* buffer, std::size_t size, int flags, sockaddr* from, socklen_t* from_size) {
  if (!receive_may_park(flags)) return libc().recvfrom(fd, buffer, size, flags, from, from_size);
  return keeping_errno([&] { return socket_recvfrom(fd, buffer, size, flags, from, from_size); });
}

ssize_t recvmsg(int fd, msghdr* message, int flags) {
  if (!receive_may_park(flags)) return libc().recvmsg(fd, message, flags);
  return keeping_errno([&] { return socket_recvmsg(fd, message, flags); });
}

int recvmmsg(int fd, mmsghdr* messages, unsigned count, int flags, timespec* timeout) {
  if (!receive_may_park(flags) || messages == nullptr || count == 0 ||
      (timeout != nullptr && !is_valid(*timeout)) || !is_blocking(fd)) {
    return libc().recvmmsg(fd, messages, count, flags, timeout);
  }
  return keeping_errno([&] { return receive_many(fd, {messages, count}, flags, timeout); });
}

}  // extern "C"

}  // namespace mt::detail::hook
