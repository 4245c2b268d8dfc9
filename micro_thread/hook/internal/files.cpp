// The calls that close a descriptor are hooked, on every thread, to take its mark away and to end the hooked
// waits on it. They do so first: afterwards, another thread may already have the number for a socket.

#include <micro_thread/hook/internal/files.h>

#include <fcntl.h>
#include <linux/major.h>
#include <micro_thread/hook/internal/waiting.h>
#include <micro_thread/net/internal/wait_events.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

namespace mt::detail::hook {
namespace {

void forget(unsigned first, unsigned last) noexcept {
  for (std::size_t fd = first; fd <= last && fd < known_files.size(); ++fd) {
    if (known_files[fd].load(std::memory_order_relaxed)) known_files[fd] = false;
  }
}

/// For each number that the kernel gives by default: odd from the first wait on it until it is closed. Pages
/// that are never touched take no memory.
std::array<std::uint32_t, std::size_t{1} << 20U> close_counts;
constinit std::atomic<unsigned> numbers_waited_on{0};
constinit std::atomic<pid_t> own_process{0};

void count_closes(unsigned first, unsigned last) noexcept {
  for (unsigned fd = first; fd <= last && fd < numbers_waited_on.load(std::memory_order_relaxed); ++fd) {
    const std::atomic_ref count(close_counts[fd]);
    if (count % 2 == 0) continue;
    // A child of vfork sees this memory, but closes only its own copy of the descriptor.
    if (::getpid() != own_process) return;
    ++count;
  }
}

void closing(unsigned first, unsigned last) noexcept {
  forget(first, last);
  count_closes(first, last);
  if (gate_is_open) evict_waiters(first, last);
}

void closing(int fd) noexcept { closing(static_cast<unsigned>(fd), static_cast<unsigned>(fd)); }

/// For a call that gives the number to another file, so that it is in use all along.
template <class Call>
auto replacing(int fd, Call call) {
  closing(fd);
  const auto result = call();
  closing(fd);  // Another thread may have met the old file meanwhile.
  return result;
}

bool is_open(int fd) noexcept { return libc().fcntl64(fd, F_GETFD) >= 0; }

int number_of(std::FILE* stream) noexcept {
  const int before = errno;
  const int fd = ::fileno(stream);
  errno = before;
  return fd;
}

}  // namespace

void prepare_open_files() noexcept {
  [[maybe_unused]] static const int registered = [] {
    own_process = ::getpid();
    return ::pthread_atfork(nullptr, nullptr, [] { own_process = ::getpid(); });
  }();
}

OpenFile::OpenFile(int fd) noexcept {
  const auto number = static_cast<unsigned>(fd);
  if (number >= close_counts.size()) return;
  for (unsigned known = numbers_waited_on;
       known <= number && !numbers_waited_on.compare_exchange_weak(known, number + 1);)
    continue;
  count_ = &close_counts[number];
  const std::atomic_ref count(*count_);
  seen_ = count;
  if (seen_ % 2 == 0) seen_ = count.fetch_or(1) | 1U;
}

Kind kind_of(int fd) noexcept {
  struct stat status{};
  if (::fstat(fd, &status) != 0 || S_ISDIR(status.st_mode)) return Kind::file;
  if (S_ISSOCK(status.st_mode)) return Kind::socket;
  if (S_ISFIFO(status.st_mode)) return Kind::pipe;
  const bool is_memory = S_ISCHR(status.st_mode) && major(status.st_rdev) == MEM_MAJOR;
  if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode) && !is_memory) return Kind::device;
  if (const auto index = static_cast<std::size_t>(fd); index < known_files.size()) known_files[index] = true;
  return Kind::file;
}

extern "C" {

int close(int fd) {
  closing(fd);
  return libc().close(fd);
}

int close_range(unsigned first, unsigned last, int flags) noexcept {
  if ((static_cast<unsigned>(flags) & CLOSE_RANGE_CLOEXEC) == 0) closing(first, last);
  return libc().close_range(first, last, flags);
}

void closefrom(int first) noexcept {
  closing(static_cast<unsigned>(std::max(first, 0)), ~0U);
  libc().closefrom(first);
}

int dup2(int from, int to) noexcept {
  if (from == to || !is_open(from)) return libc().dup2(from, to);
  return replacing(to, [&] { return libc().dup2(from, to); });
}

int dup3(int from, int to, int flags) noexcept {
  if (from == to || (flags & ~O_CLOEXEC) != 0 || !is_open(from)) return libc().dup3(from, to, flags);
  return replacing(to, [&] { return libc().dup3(from, to, flags); });
}

int fclose(std::FILE* stream) {
  closing(number_of(stream));
  return libc().fclose(stream);
}

std::FILE* freopen(const char* path, const char* mode, std::FILE* stream) {
  return replacing(number_of(stream), [&] { return libc().freopen(path, mode, stream); });
}

std::FILE* freopen64(const char* path, const char* mode, std::FILE* stream) {
  return replacing(number_of(stream), [&] { return libc().freopen64(path, mode, stream); });
}

}  // extern "C"

}  // namespace mt::detail::hook
