#pragma once

// One release starts another, so this form must not change. MT_UPGRADE has a line for each of: the pid of the
// new master's parent; the descriptor for the report; the entrance and the exit of the hand-over
// HandoverQueue; and every socket, as its descriptor, a space and its label. The report is one frame, as a
// worker's is. The old master closes its end once it has drained.

#include <sync_frame/internal/master/master.h>

namespace mt::detail::frame {

struct Successor {
  pid_t pid;
  Stream line;  ///< While it is open, the successor does not exit.
};

/// Starts the program anew, from `folder`, on the same sockets, and returns once it is ready to
/// serve. Otherwise it throws with the cause, and the new process is gone.
[[nodiscard]] Successor start_successor(const WorkerResources& resources, const std::string& folder,
                                        Duration patience);

/// The master that started this one, and waits to hear from it.
class Predecessor {
 public:
  /// None unless this process is an upgrade. Fills in `inheritance`. Throws BadResult.
  [[nodiscard]] static std::optional<Predecessor> find(Inheritance& inheritance);

  /// Empty says that this one is ready.
  void report(std::string_view failure);
  /// After a report that this one is ready: waits for it to drain.
  void await_end();

 private:
  explicit Predecessor(UniqueFd line) noexcept : line_(std::move(line)) {}

  UniqueFd line_;
  bool has_reported_ = false;
};

}  // namespace mt::detail::frame
