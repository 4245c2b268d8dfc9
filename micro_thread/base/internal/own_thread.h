#pragma once

// Threads that the library starts, and the CPUs that they run on.

#include <micro_thread/base/result.h>

#include <csignal>
#include <functional>
#include <string>
#include <thread>
#include <vector>

namespace mt::detail {

inline constexpr int any_cpu = -1;

/// Those of the main thread, in order, or what `settle_child` was given. The caller's own may be fewer, if it
/// is pinned.
[[nodiscard]] std::vector<int> process_cpus();

/// For a forked child, while it has one thread: confines that to `cpu`, or frees it. Either way the threads
/// that it starts for us may use all of `cpus`, the parent's `process_cpus`.
Result<void> settle_child(const std::vector<int>& cpus, int cpu) noexcept;

/// All but those that are raised in one thread, for that thread.
[[nodiscard]] sigset_t programs_signals() noexcept;

/// The caller's mask, as a program that such code starts inherits it. SIGPIPE is added while it would end the
/// process.
[[nodiscard]] sigset_t mask_for_programs_code() noexcept;

enum class SignalMask : bool {
  full,      ///< It takes none of the signals that the program means for its own threads.
  inherited  ///< `mask_for_programs_code`.
};

[[nodiscard]] Result<std::thread> start_own_thread(std::string name, int cpu, std::function<void()> body,
                                                   SignalMask mask = SignalMask::full);

}  // namespace mt::detail
