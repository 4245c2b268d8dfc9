#pragma once

// Looking at, and hobbling, the test's own process.

#include <micro_thread/base/function_ref.h>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string_view>

[[nodiscard]] bool under_sanitizer();
[[nodiscard]] std::size_t open_descriptors();

/// A field of /proc/self/status, such as "VmRSS", in bytes.
[[nodiscard]] std::size_t memory_status(std::string_view field);

/// Makes a system call fail with `error` on this thread from now on; only with that third argument, if given.
void forbid_system_call(long number, int error, std::optional<unsigned> third_argument = {});

/// Runs `body` in a forked child, and says whether it ended with no test failure.
[[nodiscard]] bool passes_in_child(mt::FunctionRef<void()> body);
