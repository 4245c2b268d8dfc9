#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace mt::detail::frame {

struct Program {
  std::vector<std::string> arguments;  ///< The first is looked up in PATH.
  std::vector<std::string> environment;
  std::string folder;
  std::vector<int> descriptors;  ///< Those that it inherits.
};

/// Both throw BadResult if it cannot be run.
[[nodiscard]] pid_t spawn_child(Program program);
/// It becomes the child of this process's parent.
[[nodiscard]] pid_t spawn_sibling(Program program);

}  // namespace mt::detail::frame
