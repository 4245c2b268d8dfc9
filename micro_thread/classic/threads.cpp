#include <micro_thread/classic/internal/convert.h>
#include <micro_thread/classic/mt_api.h>
#include <micro_thread/sched/internal/scheduler.h>
#include <micro_thread/sync/internal/fan_out_children.h>
#include <micro_thread/sync/local.h>

namespace NS_MICRO_THREAD {
namespace {

using mt::detail::Scheduler;

std::atomic<std::size_t> stack_size{mt::SchedulerOptions().stack_size};

// Tasks inherit the slot itself, so that what one stores there reaches its parent and its siblings.
constinit const mt::Local<void*> private_slot(mt::Inherit::yes);

Scheduler* scheduler_for(const char* step) noexcept {
  Scheduler* scheduler = Scheduler::current();
  if (scheduler == nullptr) mt::detail::set_errno(mt::detail::no_scheduler(step));
  return scheduler;
}

template <class T>
bool succeeded(const mt::Result<T>& result) noexcept {
  if (!result) mt::detail::set_errno(result.error());
  return result.has_value();
}

}  // namespace

bool mt_init_frame(int /*argc*/, char* const /*argv*/[]) {
  return Scheduler::current() != nullptr || succeeded(Scheduler::start({.stack_size = stack_size}));
}

void mt_set_stack_size(unsigned int bytes) {
  const std::size_t size =
      std::clamp<std::size_t>(bytes, mt::detail::smallest_stack, mt::detail::largest_stack);
  stack_size = size;
  if (Scheduler* scheduler = Scheduler::current()) succeeded(scheduler->set_stack_size(size));
}

void* mt_start_thread(void* entry, void* args) {
  Scheduler* scheduler = scheduler_for("mt_start_thread");
  if (scheduler == nullptr || entry == nullptr) return nullptr;
  const auto run = [](void* argument, std::size_t function) {
    reinterpret_cast<void (*)(void*)>(function)(argument);  // NOLINT(performance-no-int-to-ptr)
  };
  const mt::detail::Job job{run, args, reinterpret_cast<std::size_t>(entry)};
  // No call takes the handle, so it only has to be non-null.
  return succeeded(scheduler->spawn(scheduler->detached(), job, {})) ? scheduler : nullptr;
}

void mt_sleep(int ms) {
  Scheduler* scheduler = scheduler_for("mt_sleep");
  if (scheduler == nullptr) return;
  if (ms <= 0) {
    scheduler->yield();
  } else {
    scheduler->park_uninterruptibly(mt::detail::deadline_from_ms(ms).time(), "mt_sleep");
  }
}

unsigned long long mt_time_ms() {
  const auto time = std::chrono::system_clock::now().time_since_epoch();
  return static_cast<unsigned long long>(std::chrono::duration_cast<std::chrono::milliseconds>(time).count());
}

void mt_set_msg_private(void* data) {
  if (void** slot = private_slot.get()) {
    *slot = data;
  } else if (scheduler_for("mt_set_msg_private") != nullptr) {
    private_slot.set(data);
  }
}

void* mt_get_msg_private() {
  void** slot = private_slot.get();
  return slot != nullptr ? *slot : nullptr;
}

int mt_exec_all_task(IMtTaskList& tasks) {
  Scheduler* scheduler = scheduler_for("mt_exec_all_task");
  if (scheduler == nullptr) return -1;
  if (private_slot.get() == nullptr) private_slot.set(nullptr);
  const auto skipped = static_cast<std::size_t>(std::ranges::count(tasks, nullptr));
  if (!succeeded(scheduler->reserve(tasks.size() - skipped))) return -1;
  // Children get the task itself, not its index: a task may change the list.
  const auto process = [](std::size_t address) {
    auto* task = reinterpret_cast<IMtTask*>(address);  // NOLINT(performance-no-int-to-ptr)
    task->SetResult(task->Process());
  };
  mt::detail::FanOutChildren children(*scheduler, process);
  children.start_many(tasks.size() - skipped, [next = tasks.begin()]() mutable {
    while (*next == nullptr) ++next;
    return reinterpret_cast<std::size_t>(*next++);
  });
  children.join();
  return 0;
}

}  // namespace NS_MICRO_THREAD
