// Pipes and devices have no MSG_DONTWAIT, and other processes often share their mode, so it is left alone.
// Where the kernel takes RWF_NOWAIT, that serves. Elsewhere, a call is made once `poll` says that it can be.

#include <fcntl.h>
#include <micro_thread/hook/internal/files.h>
#include <micro_thread/hook/internal/transfer.h>
#include <micro_thread/hook/internal/waiting.h>

#include <climits>

namespace mt::detail::hook {
namespace {

int count_of(Pieces pieces) noexcept { return static_cast<int>(pieces.size()); }

ssize_t try_read(int fd, Pieces pieces) {
  const ssize_t done = ::preadv2(fd, pieces.data(), count_of(pieces), -1, RWF_NOWAIT);
  if (done >= 0 || errno != EOPNOTSUPP) return done;
  return events_now(fd, POLLIN) != 0 ? libc().readv(fd, pieces.data(), count_of(pieces)) : fail_with(EAGAIN);
}

ssize_t try_write(int fd, Kind kind, Pieces pieces) {
  const ssize_t done = ::pwritev2(fd, pieces.data(), count_of(pieces), -1, RWF_NOWAIT);
  if (done >= 0 || errno != EOPNOTSUPP) return done;
  if (events_now(fd, POLLOUT) == 0) return fail_with(EAGAIN);
  if (kind != Kind::pipe || next_piece(pieces, PIPE_BUF).iov_len == 0)
    return libc().writev(fd, pieces.data(), count_of(pieces));
  const iovec first = next_piece(pieces, 0);  // A writable pipe has room for PIPE_BUF bytes, maybe no more.
  return libc().write(fd, first.iov_base, std::min<std::size_t>(first.iov_len, PIPE_BUF));
}

}  // namespace

ssize_t other_readv(int fd, Pieces pieces) {
  const Kind kind = kind_of(fd);
  DescriptorWait wait(fd, POLLIN, "read");
  if (kind == Kind::file || !wait.may_block()) return libc().readv(fd, pieces.data(), count_of(pieces));
  if (kind == Kind::pipe && wait.is_cut_short()) return -1;
  return wait.repeat([&] { return try_read(fd, pieces); });
}

ssize_t other_writev(int fd, Pieces pieces) {
  const Kind kind = kind_of(fd);
  DescriptorWait wait(fd, POLLOUT, "write");
  if (kind == Kind::file || !wait.may_block()) return libc().writev(fd, pieces.data(), count_of(pieces));
  ssize_t done = wait.repeat([&] { return try_write(fd, kind, pieces); });
  while (done > 0 && kind == Kind::pipe) {
    const iovec piece = next_piece(pieces, static_cast<std::size_t>(done));
    if (piece.iov_len == 0) break;
    wait.on_progress();
    const ssize_t more = wait.repeat([&] { return try_write(fd, kind, {&piece, 1}); });
    if (more <= 0) break;
    done += more;
  }
  return done;
}

}  // namespace mt::detail::hook
