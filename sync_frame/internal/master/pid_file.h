#pragma once

#include <string>

namespace mt::detail::frame {

/// Writes this process's id in one step, so that no reader sees half. An empty path is no file. Throws.
void write_pid_file(const std::string& path);

/// Removes the file, unless it names another process by now.
void remove_pid_file(const std::string& path);

}  // namespace mt::detail::frame
