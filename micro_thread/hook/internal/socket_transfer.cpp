// Each attempt is the caller's own call with MSG_DONTWAIT, so the socket's mode is never touched.

#include <micro_thread/hook/internal/transfer.h>
#include <micro_thread/hook/internal/waiting.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

namespace mt::detail::hook {
namespace {

/// Whether `flags` make a blocking receive go on until its buffers are full.
bool waits_for_all(DescriptorWait& wait, int flags) noexcept {
  if ((flags & MSG_WAITALL) == 0 || !wait.may_block() || socket_option(wait.fd, SO_TYPE) != SOCK_STREAM)
    return false;
  return (flags & MSG_PEEK) == 0 || socket_option(wait.fd, SO_DOMAIN) != AF_UNIX;
}

/// An attempt would take the error, which libc leaves for the next call when this one has a count to return.
bool has_only_an_error(int fd) noexcept {
  int unread = 0;
  return (events_now(fd, 0) & POLLERR) != 0 && ::ioctl(fd, FIONREAD, &unread) == 0 && unread == 0;
}

/// For a receive of no bytes that has just failed: TCP takes the end of its timeout for success.
bool has_waited_for_nothing(DescriptorWait& wait) noexcept {
  return errno == EAGAIN && wait.may_block() && socket_option(wait.fd, SO_PROTOCOL) == IPPROTO_TCP;
}

bool carries_descriptors(msghdr& message) noexcept {
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr; part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_RIGHTS) return true;
  }
  return false;
}

/// Goes on with a receive that has got `done` bytes. `control_room` is what the caller had for control data.
ssize_t receive_rest(DescriptorWait& wait, msghdr& message, std::size_t control_room, int flags,
                     ssize_t done) {
  const Pieces pieces(message.msg_iov, message.msg_iovlen);
  while (!carries_descriptors(message)) {
    iovec piece = next_piece(pieces, static_cast<std::size_t>(done));
    if (piece.iov_len == 0 || !waits_for_all(wait, flags)) break;
    msghdr rest = message;
    rest.msg_name = nullptr;
    rest.msg_controllen = control_room;
    if ((flags & MSG_PEEK) != 0) {  // Each attempt starts over, and the socket is readable all along.
      const bool has_ended = events_now(wait.fd, POLLRDHUP) != 0;
      const bool is_last = has_ended || !wait.for_a_moment();
      if (is_last && !has_ended && errno == EBADF) break;
      done = std::max(done, libc().recvmsg(wait.fd, &rest, flags | MSG_DONTWAIT));
      if (is_last) break;
      continue;
    }
    rest.msg_iov = &piece;
    rest.msg_iovlen = 1;
    wait.on_progress();
    const ssize_t more = wait.repeat([&] {
      return has_only_an_error(wait.fd) ? 0 : libc().recvmsg(wait.fd, &rest, flags | MSG_DONTWAIT);
    });
    if (more <= 0) break;
    done += more;
    message.msg_controllen = rest.msg_controllen;
    message.msg_flags |= rest.msg_flags;
  }
  return done;
}

/// Goes on with a send that has placed `done` bytes. A failure is left for the next call, as libc leaves it.
ssize_t send_rest(DescriptorWait& wait, Pieces pieces, int flags, ssize_t done) {
  flags = (flags | MSG_DONTWAIT | MSG_NOSIGNAL) & ~MSG_FASTOPEN;
  while (true) {
    const iovec piece = next_piece(pieces, static_cast<std::size_t>(done));
    if (piece.iov_len == 0 || !wait.may_block()) return done;
    wait.on_progress();
    const ssize_t more = wait.repeat([&] {
      const bool is_over = (events_now(wait.fd, 0) & POLLHUP) != 0;
      return is_over ? 0 : libc().send(wait.fd, piece.iov_base, piece.iov_len, flags);
    });
    if (more <= 0) return done;
    done += more;
  }
}

}  // namespace

ssize_t socket_recvfrom(int fd, void* buffer, std::size_t size, int flags, sockaddr* from,
                        socklen_t* from_size) {
  DescriptorWait wait(fd, POLLIN, "recv");
  if (interruption() != 0 && socket_option(fd, SO_TYPE) >= 0 && wait.is_cut_short()) return -1;
  const ssize_t done =
      wait.repeat([&] { return libc().recvfrom(fd, buffer, size, flags | MSG_DONTWAIT, from, from_size); });
  if (done < 0 && size == 0 && has_waited_for_nothing(wait)) return 0;
  if (done <= 0 || (flags & MSG_WAITALL) == 0) return done;
  iovec piece{buffer, size};
  msghdr message{};
  message.msg_iov = &piece;
  message.msg_iovlen = 1;
  return receive_rest(wait, message, 0, flags, done);
}

ssize_t socket_recvmsg(int fd, msghdr* message, int flags) {
  DescriptorWait wait(fd, POLLIN, "recvmsg");
  if (interruption() != 0 && socket_option(fd, SO_TYPE) >= 0 && wait.is_cut_short()) return -1;
  const std::size_t control_room = message != nullptr ? message->msg_controllen : 0;
  const ssize_t done = wait.repeat([&] { return libc().recvmsg(fd, message, flags | MSG_DONTWAIT); });
  if (done < 0 && errno == EAGAIN && message != nullptr &&
      next_piece({message->msg_iov, message->msg_iovlen}, 0).iov_len == 0 && has_waited_for_nothing(wait)) {
    return 0;
  }
  if (done <= 0 || message == nullptr || (flags & MSG_WAITALL) == 0) return done;
  return receive_rest(wait, *message, control_room, flags, done);
}

ssize_t socket_sendto(int fd, const void* buffer, std::size_t size, int flags, const sockaddr* to,
                      socklen_t to_size) {
  DescriptorWait wait(fd, POLLOUT, "send");
  const ssize_t done =
      wait.repeat([&] { return libc().sendto(fd, buffer, size, flags | MSG_DONTWAIT, to, to_size); });
  const iovec piece{const_cast<void*>(buffer), size};
  return done > 0 ? send_rest(wait, {&piece, 1}, flags, done) : done;
}

ssize_t socket_sendmsg(int fd, const msghdr* message, int flags) {
  DescriptorWait wait(fd, POLLOUT, "sendmsg");
  const ssize_t done = wait.repeat([&] { return libc().sendmsg(fd, message, flags | MSG_DONTWAIT); });
  return done > 0 ? send_rest(wait, {message->msg_iov, message->msg_iovlen}, flags, done) : done;
}

}  // namespace mt::detail::hook
