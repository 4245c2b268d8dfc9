// What _FORTIFY_SOURCE makes the compiler call. libc's own versions would go round the hooks.

#include <micro_thread/hook/internal/libc.h>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

[[noreturn]] void __chk_fail();

ssize_t __read_chk(int fd, void* buffer, std::size_t size, std::size_t room) {
  if (size > room) __chk_fail();
  return read(fd, buffer, size);
}

ssize_t __recv_chk(int fd, void* buffer, std::size_t size, std::size_t room, int flags) {
  if (size > room) __chk_fail();
  return recv(fd, buffer, size, flags);
}

ssize_t __recvfrom_chk(int fd, void* buffer, std::size_t size, std::size_t room, int flags, sockaddr* from,
                       socklen_t* from_size) {
  if (size > room) __chk_fail();
  return recvfrom(fd, buffer, size, flags, from, from_size);
}

int __poll_chk(pollfd* entries, nfds_t count, int timeout, std::size_t room) {
  if (count > room / sizeof(pollfd)) __chk_fail();
  return poll(entries, count, timeout);
}

int __ppoll_chk(pollfd* entries, nfds_t count, const timespec* timeout, const sigset_t* mask,
                std::size_t room) {
  if (count > room / sizeof(pollfd)) __chk_fail();
  return ppoll(entries, count, timeout, mask);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
