#pragma once

// What the master does when it is PID 1, as in a container: orphans are its to reap, and its exit would end
// every other process. So after an upgrade it stays, and stands in for whichever master serves.

#include <micro_thread/base/function_ref.h>
#include <sys/types.h>

#include <optional>

namespace mt::detail::frame {

class InitProcess {
 public:
  /// The variable that tells later masters that PID 1 stands in for them.
  static constexpr const char* variable_name = "MT_STAND_IN";

  /// Tells PID 1, if it stands in for this master, who has taken over.
  static void announce(pid_t successor) noexcept;

  /// Reaps the main thread's children that have ended, unless one `is_awaited` elsewhere.
  void reap(FunctionRef<bool(pid_t)> is_awaited);

  void stand_in_for(pid_t master) noexcept;
  /// Passes a signal on. False if this process still serves.
  bool forward(int number) noexcept;

  /// Set once the master that serves has ended: its own, or 128 and its signal's number.
  std::optional<int> exit_code;

 private:
  pid_t master_ = 0;
  bool is_stopping_ = false;
};

}  // namespace mt::detail::frame
