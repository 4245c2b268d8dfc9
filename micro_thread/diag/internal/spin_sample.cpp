// The signal comes from a timer on the thread's own CPU clock. The kernel sends that only to a thread that is
// running, on its way back to user code, so it does not break a blocking call as `pthread_kill` could.

#include <micro_thread/base/deadline.h>
#include <micro_thread/diag/internal/spin_sample.h>

#include <micro_thread/context/internal/unwind.h>
#include <micro_thread/diag/internal/survey.h>
#include <micro_thread/diag/internal/symbols.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace mt::detail {
namespace {

using namespace std::chrono_literals;

constexpr int sample_signal = SIGURG;  // It is ignored by default, and few programs use it.
constexpr Duration longest_wait = 500ms;
constexpr int most_waits = 4;
constexpr Duration enough_cpu = 200ms;

// `wanted` is the thread to be sampled, or else one of these.
constexpr pid_t nobody = 0;
constexpr pid_t being_taken = -1;
constexpr pid_t taken = -2;

constinit struct {
  std::atomic<pid_t> wanted{nobody};
  std::array<std::uintptr_t, most_frames> frames{};
  std::size_t count = 0;
  struct sigaction earlier{};
} sample;

void on_signal(int signal, siginfo_t* info, void* context) {
  if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &sample) {
    const int saved_errno = errno;
    if (pid_t self = ::gettid(); sample.wanted.compare_exchange_strong(self, being_taken)) {
      sample.count = unwind_interrupted(sample.frames);
      sample.wanted = taken;
    }
    errno = saved_errno;
  } else if (sample.earlier.sa_handler != SIG_DFL && sample.earlier.sa_handler != SIG_IGN) {
    if ((sample.earlier.sa_flags & SA_SIGINFO) != 0)
      return sample.earlier.sa_sigaction(signal, info, context);
    sample.earlier.sa_handler(signal);
  }
}

bool install_handler() noexcept {
  std::array<std::uintptr_t, 1> none{};
  (void)unwind_interrupted(none);
  ::pthread_atfork(nullptr, nullptr, [] { sample.wanted = nobody; });
  struct sigaction action{};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  return ::sigaction(sample_signal, &action, &sample.earlier) == 0;
}

template <class Condition>
void await(Condition holds) {
  for (const Deadline limit = longest_wait; !holds() && !limit.passed();) std::this_thread::sleep_for(1ms);
}

// The kernel looks at the timer only if the thread is running at a tick. On a busy machine it may run,
// between ticks, for a long time before that happens.
void await_sample(const Listing& scheduler, FunctionRef<bool()> is_held) {
  const auto is_over = [&] { return sample.wanted == taken || !is_held(); };
  const Duration start = cpu_time_of(scheduler);
  Duration used = start;
  for (int wait = 0; wait < most_waits && !is_over(); ++wait) {
    await(is_over);
    const Duration earlier = std::exchange(used, cpu_time_of(scheduler));
    if (used == earlier || used - start >= enough_cpu) return;
  }
}

}  // namespace

std::vector<std::uintptr_t> sample_spin(const Listing& scheduler, FunctionRef<bool()> is_held) {
  [[maybe_unused]] static const bool installed = install_handler();
  const pid_t thread = scheduler.os_thread();
  bool is_mine = false;
  await([&] {
    pid_t free = nobody;
    return is_mine = sample.wanted.compare_exchange_strong(free, thread);
  });
  if (!is_mine) return {};

  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = sample_signal;
  event.sigev_value.sival_ptr = &sample;
  event._sigev_un._tid = thread;  // glibc has no public name for it.
  if (timer_t timer{}; ::timer_create(scheduler.cpu_clock(), &event, &timer) == 0) {
    const itimerspec once{.it_interval = {}, .it_value = {0, Duration(1ms).count()}};
    ::timer_settime(timer, 0, &once, nullptr);
    await_sample(scheduler, is_held);
    ::timer_delete(timer);
  }
  if (pid_t waiting = thread; sample.wanted.compare_exchange_strong(waiting, nobody)) return {};
  while (sample.wanted != taken) std::this_thread::sleep_for(1ms);
  const auto frames = sample.frames;
  const std::span found = std::span(frames).first(sample.count);
  sample.wanted = nobody;
  return {found.begin(), found.end()};
}

}  // namespace mt::detail
