// write, send and their kin. An interruption fails only those that would block, so that a cancelled
// micro-thread can still log and say goodbye.

#include <micro_thread/base/buffer.h>
#include <micro_thread/hook/internal/files.h>
#include <micro_thread/hook/internal/transfer.h>
#include <micro_thread/hook/internal/waiting.h>

#include <climits>

namespace mt::detail::hook {
namespace {

bool send_may_park(int flags) noexcept { return (flags & MSG_DONTWAIT) == 0 && is_on(); }

[[gnu::noinline]] ssize_t parking_write(int fd, const void* buffer, std::size_t size) {
  return keeping_errno([&] {
    const ssize_t done = socket_sendto(fd, buffer, size, 0, nullptr, 0);
    if (done >= 0 || errno != ENOTSOCK) return done;
    const iovec piece{const_cast<void*>(buffer), size};
    return size == 0 ? libc().write(fd, buffer, 0) : other_writev(fd, {&piece, 1});
  });
}

int send_many(int fd, std::span<mmsghdr> messages, int flags) {
  int count = 0;
  for (mmsghdr& message : messages) {
    const msghdr& header = message.msg_hdr;
    const ssize_t size = socket_sendmsg(fd, &header, flags);
    if (size < 0) return count != 0 ? count : -1;
    message.msg_len = static_cast<unsigned>(size);
    ++count;
    if (next_piece({header.msg_iov, header.msg_iovlen}, message.msg_len).iov_len != 0) break;
  }
  return count;
}

/// `sendfile` cannot be told not to block, so the bytes pass through memory.
ssize_t copy_file(int to, int from, const OpenFile& source, off64_t start, std::size_t size) {
  Buffer block;
  block.resize(std::min<std::size_t>(size, std::size_t{64} * 1024));
  ssize_t done = 0;
  while (size != 0) {
    const ssize_t got = ::pread64(from, block.data(), std::min(size, block.size()), start + done);
    const ssize_t sent = got > 0 ? parking_write(to, block.data(), static_cast<std::size_t>(got)) : got;
    if (sent <= 0) return done != 0 ? done : sent;
    done += sent;
    size -= static_cast<std::size_t>(sent);
    if (sent < got || source.is_lost()) break;
  }
  return done;
}

}  // namespace

extern "C" {

ssize_t write(int fd, const void* buffer, std::size_t size) {
  if (is_known_file(fd) || !is_on()) return libc().write(fd, buffer, size);
  return parking_write(fd, buffer, size);
}

ssize_t writev(int fd, const iovec* buffers, int count) {
  if (count <= 0 || count > IOV_MAX || buffers == nullptr || is_known_file(fd) || !is_on())
    return libc().writev(fd, buffers, count);
  const Pieces pieces(buffers, static_cast<std::size_t>(count));
  if (next_piece(pieces, 0).iov_len == 0) return libc().writev(fd, buffers, count);
  return keeping_errno([&] {
    msghdr message{};
    message.msg_iov = const_cast<iovec*>(buffers);
    message.msg_iovlen = pieces.size();
    const ssize_t done = socket_sendmsg(fd, &message, 0);
    return done < 0 && errno == ENOTSOCK ? other_writev(fd, pieces) : done;
  });
}

ssize_t send(int fd, const void* buffer, std::size_t size, int flags) {
  if (!send_may_park(flags)) return libc().send(fd, buffer, size, flags);
  return keeping_errno([&] { return socket_sendto(fd, buffer, size, flags, nullptr, 0); });
}

ssize_t sendto(int fd, const void* buffer, std::size_t size, int flags, const sockaddr* to,
               socklen_t to_size) {
  if (!send_may_park(flags)) return libc().sendto(fd, buffer, size, flags, to, to_size);
  return keeping_errno([&] { return socket_sendto(fd, buffer, size, flags, to, to_size); });
}

ssize_t sendmsg(int fd, const msghdr* message, int flags) {
  if (!send_may_park(flags)) return libc().sendmsg(fd, message, flags);
  return keeping_errno([&] { return socket_sendmsg(fd, message, flags); });
}

int sendmmsg(int fd, mmsghdr* messages, unsigned count, int flags) {
  if (!send_may_park(flags) || messages == nullptr || count == 0 || !is_blocking(fd))
    return libc().sendmmsg(fd, messages, count, flags);
  return keeping_errno([&] { return send_many(fd, {messages, std::min<unsigned>(count, IOV_MAX)}, flags); });
}

ssize_t sendfile64(int to, int from, off64_t* offset, std::size_t size) noexcept {
  if (size == 0 || !is_on()) return libc().sendfile64(to, from, offset, size);
  return keeping_errno([&] {
    const off64_t start = offset != nullptr ? *offset : ::lseek64(from, 0, SEEK_CUR);
    if (start < 0 || kind_of(to) == Kind::file || !is_blocking(to))
      return libc().sendfile64(to, from, offset, size);
    const OpenFile source(from);
    const ssize_t done = copy_file(to, from, source, start, size);
    if (done > 0 && offset != nullptr) *offset += done;
    if (done > 0 && offset == nullptr && !source.is_lost()) ::lseek64(from, start + done, SEEK_SET);
    return done;
  });
}

ssize_t sendfile(int to, int from, off_t* offset, std::size_t size) noexcept {
  return sendfile64(to, from, offset, size);
}

}  // extern "C"

}  // namespace mt::detail::hook
