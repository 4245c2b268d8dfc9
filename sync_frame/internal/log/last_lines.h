#pragma once

// Gets the queued lines into the log when the process crashes, or calls `exit`.

#include <atomic>
#include <cstdint>

namespace mt::detail::frame {

/// Lines that are queued for a log's thread in this process.
extern std::atomic<std::int64_t> unwritten_log_lines;

/// From now on, a thread that is about to end the process first waits for those lines: at most a second, and
/// not for a reader that has stalled. The handlers that were there before still run.
void save_last_log_lines();

}  // namespace mt::detail::frame
