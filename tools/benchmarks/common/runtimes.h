#pragma once

// Our two interfaces in one shape, so that a scenario states its work once. boost_fiber.h has a third.
//
//   host(body)             calls `body` with a scheduler on this thread, and returns what it returns
//   yield()
//   Runtime(count)         what a caller would set up once for many fan-outs of `count` tasks
//   runtime.run_all(task)  runs `task(index)` for each index, side by side, and waits for all

#include <common/check.h>
#include <micro_thread/classic/mt_api.h>
#include <micro_thread/micro_thread.h>

#include <ranges>
#include <vector>

namespace bench {

template <mt::SchedulerOptions (*Options)()>
class ModernWith {
 public:
  static auto host(auto body) { return mt::run(body, Options()); }
  static void yield() { mt::yield(); }

  explicit ModernWith(std::size_t count) : count_(count) {}

  void run_all(auto task) const {
    for (const auto& result : mt::exec_all_task(std::views::iota(std::size_t{0}, count_), task))
      result.value();
  }

 private:
  std::size_t count_;
};

inline mt::SchedulerOptions default_options() { return {}; }
inline mt::SchedulerOptions without_io_uring() { return {.io_uring = false}; }

using Modern = ModernWith<default_options>;
using PlainCalls = ModernWith<without_io_uring>;

class Classic {
 public:
  static auto host(auto body) {
    require(NS_MICRO_THREAD::mt_init_frame(), "mt_init_frame failed");
    return body();
  }
  static void yield() { NS_MICRO_THREAD::mt_sleep(0); }

  explicit Classic(std::size_t count) : tasks_(count) {
    for (Task& task : tasks_) {
      task.index = list_.size();
      task.runtime = this;
      list_.push_back(&task);
    }
  }
  Classic(const Classic&) = delete;
  Classic& operator=(const Classic&) = delete;

  void run_all(mt::FunctionRef<void(std::size_t)> task) {
    body_ = &task;
    require(NS_MICRO_THREAD::mt_exec_all_task(list_) == 0, "mt_exec_all_task failed");
    body_ = nullptr;
  }

 private:
  struct Task final : NS_MICRO_THREAD::IMtTask {
    int Process() override {
      (*runtime->body_)(index);
      return 0;
    }
    const Classic* runtime = nullptr;
    std::size_t index = 0;
  };

  std::vector<Task> tasks_;
  NS_MICRO_THREAD::IMtTaskList list_;
  const mt::FunctionRef<void(std::size_t)>* body_ = nullptr;
};

}  // namespace bench
