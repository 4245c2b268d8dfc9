#include <micro_thread/hook/hook.h>

#include <dlfcn.h>
#include <micro_thread/hook/internal/files.h>
#include <micro_thread/hook/internal/locking.h>
#include <micro_thread/hook/internal/openssl_errors.h>
#include <micro_thread/sched/internal/scheduler.h>
#include <micro_thread/sync/local.h>

namespace mt {
namespace {

using detail::Scheduler;

MT_THREAD_LOCAL bool scheduler_choice = false;
MT_THREAD_LOCAL bool probe_under_way = false;
MT_THREAD_LOCAL std::size_t choices_that_are_on = 0;

/// Children share their parent's, so it may outlive its scope.
struct Choice {
  explicit Choice(bool its_on) noexcept : on(its_on) { choices_that_are_on += on ? 1 : 0; }
  Choice(const Choice&) = delete;
  Choice& operator=(const Choice&) = delete;
  ~Choice() { choices_that_are_on -= on ? 1 : 0; }

  bool on;
};

constinit const Local<Choice> scope_choice(Inherit::yes);

/// Takes what libraries keep for a thread along with its micro-thread.
void on_switch_out(const detail::MicroThread& thread) noexcept {
  using namespace detail::hook;
  list_holds(thread.state == detail::MicroThread::State::idle);
  put_away_openssl_errors(thread);
  if (choices_that_are_on == 0 && !scheduler_choice && !keeps_openssl_errors())
    Scheduler::current()->observe_switches(nullptr);
}

constexpr detail::SwitchObserver switch_observer{on_switch_out, detail::hook::bring_back_openssl_errors};

struct ChoiceEnd final : detail::Attachment {
  explicit ChoiceEnd(Scheduler& /*scheduler*/) {}
  ~ChoiceEnd() override { scheduler_choice = false; }
};

/// Makes a harmless call as a library would, and sees whether it arrives. Comparing addresses would not do,
/// as a sanitizer's or a profiler's wrapper may stand in front.
Result<void> open_gate() {
  using detail::hook::gate_is_open;
  if (gate_is_open) return {};
  auto* const first_poll = reinterpret_cast<decltype(::poll)*>(::dlsym(RTLD_DEFAULT, "poll"));
  detail::hook::prepare_locking();
  detail::hook::prepare_open_files();
  gate_is_open = probe_under_way = true;
  first_poll(nullptr, 0, 0);
  gate_is_open = !std::exchange(probe_under_way, false);
  if (gate_is_open) return {};
  return Error(std::errc::function_not_supported, "switch the hooks on")
      .with_reason("libc comes before mt-hook; link it into the program itself, or name it in LD_PRELOAD");
}

}  // namespace

bool detail::hook::may_park_here() noexcept {
  const Scheduler* scheduler = Scheduler::current();
  return scheduler != nullptr && scheduler->may_park() && thread_mutexes_held == 0;
}

bool detail::hook::ask_micro_thread() noexcept {
  if (probe_under_way) [[unlikely]]
    return probe_under_way = false;
  if ((choices_that_are_on == 0 && !scheduler_choice) || !may_park_here()) return false;
  if (const Choice* choice = scope_choice.get()) return choice->on;
  if (scheduler_choice) watch_switches();  // It may have been made before there was a scheduler.
  return scheduler_choice;
}

void detail::hook::watch_switches() noexcept { Scheduler::current()->observe_switches(&switch_observer); }

HookScope::HookScope(bool on) {
  if (on) open_gate().value();
  if (const Choice* outer = scope_choice.get()) outer_ = outer->on;
  scope_choice.set(on);
  if (on) detail::hook::watch_switches();
}

HookScope::~HookScope() {
  if (Scheduler::current() == nullptr) return;  // In a forked child.
  if (outer_) {
    scope_choice.set(*outer_);
    if (*outer_) detail::hook::watch_switches();
  } else {
    scope_choice.reset();
  }
}

Result<void> set_hooks(bool on) {
  if (Result<void> opened = on ? open_gate() : Result<void>(); !opened) return opened;
  if (Scheduler* scheduler = Scheduler::current()) {
    (void)scheduler->attachment<ChoiceEnd>();
    if (on) detail::hook::watch_switches();
  }
  scheduler_choice = on;
  return {};
}

bool hooks_active() noexcept {
  return Scheduler::current() != nullptr ? detail::hook::is_on() : scheduler_choice;
}

}  // namespace mt
