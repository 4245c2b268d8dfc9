#pragma once

#include <micro_thread/base/function_ref.h>
#include <micro_thread/base/result.h>

#include <cstddef>

namespace mt::detail {

/// Calls `run(i)` for each i below `count`, each in a joined child, and waits for all. At most `max_parallel`
/// run at once; zero means all. One that is never started gets `skip(i, why)` in place of that.
/// Rethrows the exception of the lowest i that threw.
void fan_out(std::size_t count, std::size_t max_parallel, FunctionRef<void(std::size_t)> run,
             FunctionRef<void(std::size_t, const Error&)> skip);

/// What stands in a task's slot until the task fills it.
template <class R>
R placeholder() {
  if constexpr (std::is_void_v<typename R::value_type>) {
    return {};
  } else {
    return Error(Errc::threw, "task");
  }
}

/// Like assignment, which `T` may lack.
template <class R, class... From>
void refill(R& slot, From&&... from) {
  std::destroy_at(&slot);
  try {
    std::construct_at(&slot, std::forward<From>(from)...);
  } catch (...) {
    std::construct_at(&slot, Error(Errc::threw, "task"));
    throw;
  }
}

/// Calls `task` and puts its outcome into `slot`, which holds the placeholder.
template <class R, class F, class... Args>
void run_into(R& slot, F& task, Args&&... args) {
  if constexpr (std::is_void_v<std::invoke_result_t<F&, Args...>>) {
    std::invoke(task, std::forward<Args>(args)...);
  } else {
    refill(slot, invoke_as_result(task, std::forward<Args>(args)...));
  }
}

}  // namespace mt::detail
