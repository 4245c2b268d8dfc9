#pragma once

// The functions that the hooks stand in front of.

#include <netdb.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>

// clang-format off
#define MT_LIBC_FUNCTIONS(X)                                                                       \
  X(read) X(readv) X(recv) X(recvfrom) X(recvmsg) X(recvmmsg)                                      \
  X(write) X(writev) X(send) X(sendto) X(sendmsg) X(sendmmsg) X(sendfile64)                        \
  X(connect) X(accept) X(accept4)                                                                  \
  X(poll) X(ppoll) X(select) X(pselect) X(epoll_wait) X(epoll_pwait) X(epoll_pwait2)               \
  X(sleep) X(usleep) X(nanosleep) X(clock_nanosleep)                                               \
  X(getaddrinfo) X(getnameinfo) X(gethostbyname) X(gethostbyname2) X(gethostbyaddr)                \
  X(gethostbyname_r) X(gethostbyname2_r) X(gethostbyaddr_r)                                        \
  X(close) X(close_range) X(closefrom) X(dup2) X(dup3) X(fclose) X(freopen) X(freopen64)
// clang-format on

#pragma GCC visibility push(hidden)

namespace mt::detail::hook {

struct Libc {
#define MT_POINTER_TO(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  MT_LIBC_FUNCTIONS(MT_POINTER_TO)
#undef MT_POINTER_TO
};

[[nodiscard]] Libc find_libc() noexcept;

/// Not a plain global, as another library's constructor may call a hook before ours has run.
[[nodiscard]] inline const Libc& libc() noexcept {
  static const Libc functions = find_libc();
  return functions;
}

}  // namespace mt::detail::hook

#pragma GCC visibility pop
