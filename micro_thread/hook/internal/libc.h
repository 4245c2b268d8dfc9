#pragma once

// The functions that the hooks stand in front of.

#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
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
  X(close) X(close_range) X(closefrom) X(dup2) X(dup3) X(fclose) X(freopen) X(freopen64)        \
  X(pthread_mutex_lock) X(pthread_mutex_trylock) X(pthread_mutex_timedlock)                        \
  X(pthread_mutex_clocklock) X(pthread_mutex_unlock) X(pthread_once)                               \
  X(pthread_rwlock_rdlock) X(pthread_rwlock_tryrdlock) X(pthread_rwlock_timedrdlock)               \
  X(pthread_rwlock_wrlock) X(pthread_rwlock_trywrlock) X(pthread_rwlock_timedwrlock)               \
  X(pthread_rwlock_clockrdlock) X(pthread_rwlock_clockwrlock) X(pthread_rwlock_unlock)             \
  X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait)                         \
  X(pthread_cond_signal) X(pthread_cond_broadcast) X(sem_wait) X(sem_clockwait)                    \
  X(pthread_join) X(pthread_tryjoin_np) X(pthread_clockjoin_np)                                    \
  X(waitpid) X(wait4) X(waitid) X(system) X(flock) X(lockf64) X(fcntl64)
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
