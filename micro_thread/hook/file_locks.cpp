// flock, lockf and fcntl's locks. The kernel has no event for them, so each is tried until it is free.

#include <micro_thread/hook/internal/files.h>
#include <micro_thread/hook/internal/polling.h>

#include <cstdarg>

namespace mt::detail::hook {
namespace {

template <class Attempt>
int parking_file_lock(const char* call, int fd, Attempt attempt) {
  return keeping_errno([&] {
    const OpenFile file(fd);
    int result = 0;
    const int stopped = poll_until(call, {}, [&] {
      result = file.is_lost() ? fail_with(EBADF) : attempt();
      return result == 0 || (errno != EAGAIN && errno != EACCES);
    });
    return stopped != 0 ? fail_with(stopped) : result;
  });
}

int control_file(int fd, int command, void* argument) {
  if ((command != F_SETLKW && command != F_OFD_SETLKW) || !is_on())
    return libc().fcntl64(fd, command, argument);
  return parking_file_lock(
      "fcntl", fd, [&] { return libc().fcntl64(fd, command == F_SETLKW ? F_SETLK : F_OFD_SETLK, argument); });
}

}  // namespace

extern "C" {

int flock(int fd, int operation) noexcept {
  if ((operation & (LOCK_NB | LOCK_UN)) != 0 || !is_on()) return libc().flock(fd, operation);
  return parking_file_lock("flock", fd, [&] { return libc().flock(fd, operation | LOCK_NB); });
}

int lockf64(int fd, int command, off64_t size) {
  if (command != F_LOCK || !is_on()) return libc().lockf64(fd, command, size);
  return parking_file_lock("lockf", fd, [&] { return libc().lockf64(fd, F_TLOCK, size); });
}

int lockf(int fd, int command, off_t size) { return lockf64(fd, command, size); }

// Its third argument is a number, a pointer or missing. libc itself reads it as a pointer.
int fcntl64(int fd, int command, ...) {
  std::va_list arguments;
  va_start(arguments, command);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  return control_file(fd, command, argument);
}

[[gnu::alias("fcntl64")]] int fcntl(int fd, int command, ...);

}  // extern "C"

}  // namespace mt::detail::hook
