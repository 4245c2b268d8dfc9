#pragma once

// Threads that the library starts, and the CPUs that they run on.

#include <micro_thread/base/result.h>

#include <functional>
#include <string>
#include <thread>
#include <vector>

namespace mt::detail {

inline constexpr int any_cpu = -1;

/// Those of the main thread, in order. The caller's own may be fewer, if it is pinned.
[[nodiscard]] std::vector<int> process_cpus();

/// Confines the calling thread to `cpu`, or frees it to use all the process's.
Result<void> move_to_cpu(int cpu) noexcept;

/// Starts a thread that takes none of the signals that the program means for its own.
[[nodiscard]] Result<std::thread> start_own_thread(std::string name, int cpu, std::function<void()> body);

}  // namespace mt::detail
