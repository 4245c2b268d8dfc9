#include <micro_thread/diag/internal/hold.h>

#include <micro_thread/base/internal/report.h>
#include <micro_thread/diag/internal/spin_sample.h>
#include <micro_thread/sched/internal/scheduler.h>
#include <sys/syscall.h>

#include <filesystem>
#include <fstream>

namespace mt::detail {
namespace {

constexpr int most_ancestors = 64;

struct SystemCall {
  long number;
  const char* name;
  bool takes_descriptor = false;
};

#define MT_CALL(name, ...) \
  SystemCall { SYS_##name, #name, __VA_ARGS__ }
// Those that block most often. Any other goes by its number, and by the function that made it.
constexpr std::array system_calls{
    MT_CALL(read, true),    MT_CALL(readv, true),     MT_CALL(pread64, true),   MT_CALL(write, true),
    MT_CALL(writev, true),  MT_CALL(pwrite64, true),  MT_CALL(recvfrom, true),  MT_CALL(recvmsg, true),
    MT_CALL(sendto, true),  MT_CALL(sendmsg, true),   MT_CALL(accept, true),    MT_CALL(accept4, true),
    MT_CALL(connect, true), MT_CALL(fsync, true),     MT_CALL(fdatasync, true), MT_CALL(flock, true),
    MT_CALL(fcntl, true),   MT_CALL(ioctl, true),     MT_CALL(openat),          MT_CALL(futex),
    MT_CALL(nanosleep),     MT_CALL(clock_nanosleep), MT_CALL(ppoll),           MT_CALL(pselect6),
    MT_CALL(epoll_pwait),   MT_CALL(wait4),           MT_CALL(waitid),
#ifdef SYS_poll
    MT_CALL(poll),          MT_CALL(select),          MT_CALL(epoll_wait),      MT_CALL(pause),
#endif
};
#undef MT_CALL

struct Identity {
  std::uint64_t id = 0;
  std::array<char, 32> name{};
  bool is_inherited = false;
};

/// These reads race with the scheduler's thread if it goes on. They stay inside its records, which are never
/// freed, and its pulse then says that they are to be thrown away.
[[gnu::no_sanitize_thread, gnu::noinline]] void read_identity(const MicroThread* const& running,
                                                              Identity& found) noexcept {
  const volatile MicroThread* thread = static_cast<const MicroThread* const volatile&>(running);
  found.id = thread->id;
  for (int step = 0; thread->name_size == 0 && step < most_ancestors; ++step) {
    const volatile MicroThread* above = thread->spawner;
    if (above == nullptr || above->id >= thread->id) return;
    thread = above;
    found.is_inherited = true;
  }
  const auto* bytes = reinterpret_cast<const volatile char*>(&thread->name_bytes);
  const std::size_t size = thread->name_size;
  for (std::size_t at = 0; at < size && at < sizeof thread->name_bytes; ++at) found.name[at] = bytes[at];
}

struct BlockedCall {
  std::string text;
  std::uintptr_t address;
};

/// Nothing if it is running. The file has the call's number, its six arguments, and two registers.
std::optional<BlockedCall> blocked_call(pid_t thread) {
  std::ifstream file(fmt::format("/proc/self/task/{}/syscall", thread));
  long number = 0;
  if (!(file >> number)) return std::nullopt;
  std::vector<std::uintptr_t> words;
  for (std::uintptr_t word = 0; file >> std::hex >> word;) words.push_back(word);
  if (words.empty()) return std::nullopt;

  const auto* known = std::ranges::find(system_calls, number, &SystemCall::number);
  std::string call = number < 0                    ? "the kernel, as by a page fault"
                     : known != system_calls.end() ? known->name
                                                   : fmt::format("system call {}", number);
  if (number == SYS_futex) call += " (a thread's lock, condition or join)";
  if (known != system_calls.end() && known->takes_descriptor) {
    std::error_code ignored;
    const auto fd = static_cast<int>(words.front());
    const auto target = std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", fd), ignored);
    call += fmt::format(" on fd {} ({})", fd, printable(target.native()));
  }
  return BlockedCall{call, words.back()};
}

}  // namespace

std::uint64_t pulse_of(const Listing& scheduler) {
  std::uint64_t pulse = 1;
  scheduler.peek([&](const Scheduler& alive) { pulse = alive.pulse(); });
  return pulse;
}

std::optional<Hold> examine_hold(const Listing& scheduler, std::uint64_t pulse, Symbols& symbols) {
  Identity who;
  scheduler.peek([&](const Scheduler& alive) { read_identity(alive.running_slot(), who); });
  std::vector<std::uintptr_t> frames;

  std::optional<BlockedCall> call = blocked_call(scheduler.os_thread());
  if (!call) frames = sample_spin(scheduler, [&] { return pulse_of(scheduler) == pulse; });
  if (!call && frames.empty()) call = blocked_call(scheduler.os_thread());
  if (pulse_of(scheduler) != pulse) return std::nullopt;

  // Symbols come last, so that a hold which ends while they load is still reported.
  if (call) frames = {call->address};
  const std::string name = who.name[0] == '\0' ? ""
                                               : fmt::format(" {}\"{}\"", who.is_inherited ? "under " : "",
                                                             printable(who.name.data()));
  const std::string doing = call             ? "is blocked in " + call->text
                            : frames.empty() ? "does not yield"
                                             : "is spinning";
  return Hold{fmt::format("micro-thread {}{}, which {}", who.id, name, doing), symbols.backtrace(frames)};
}

}  // namespace mt::detail
