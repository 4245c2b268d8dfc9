#include <micro_thread/sched/internal/overflow.h>

#include <micro_thread/base/detail/chain_signal.h>
#include <micro_thread/sched/internal/scheduler.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

namespace mt::detail {
namespace {

constexpr std::size_t signal_stack_size = std::size_t{256} * 1024;  // The earlier handler runs on it too.

struct sigaction earlier;

void report(const MicroThread& thread) noexcept {
  const std::size_t size = thread.size_class != nullptr ? thread.size_class->stack_size() : thread.stack.size;
  std::array<char, 256> line{};
  const char* end = fmt::format_to(line.data(), "micro_thread: stack overflow in {}, whose stack is {} KiB\n",
                                   Description(thread).view(), size / 1024);
  // Not libc's calls, as hooked ones could park. A full pipe must not keep the process from ending.
  pollfd room{STDERR_FILENO, POLLOUT, 0};
  timespec patience{.tv_sec = 1, .tv_nsec = 0};
  if (::syscall(SYS_ppoll, &room, 1, &patience, nullptr, 0) == 1)
    ::syscall(SYS_write, STDERR_FILENO, line.data(), end - line.data());
}

void on_fault(int signal, siginfo_t* info, void* context) {
  const bool is_fault = info->si_code > 0;  // Otherwise a process sent it.
  Scheduler* scheduler = Scheduler::current();
  if (is_fault && scheduler != nullptr && scheduler->running().stack.guards(info->si_addr)) {
    report(scheduler->running());
  }
  chain_signal(earlier, signal, info, context);
}

int install_handler() noexcept {
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  return ::sigaction(SIGSEGV, &action, &earlier);
}

}  // namespace

Result<void> OverflowReporter::open() {
  [[maybe_unused]] static const int installed = install_handler();
  stack_t existing{};
  if (::sigaltstack(nullptr, &existing) != 0 || existing.ss_flags != SS_DISABLE) return {};
  const Result<Stack> stack = signal_stack_.emplace(signal_stack_size).allocate();
  if (!stack) return stack.error();
  const stack_t ours{.ss_sp = stack->bottom, .ss_flags = 0, .ss_size = stack->size};
  if (::sigaltstack(&ours, nullptr) != 0) return Error::from_errno(errno, "sigaltstack");
  return {};
}

void OverflowReporter::close() noexcept {
  if (!signal_stack_) return;
  const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
  // This fails only while a handler runs on the stack, as when it calls exit.
  if (::sigaltstack(&none, nullptr) == 0) signal_stack_.reset();
}

}  // namespace mt::detail
