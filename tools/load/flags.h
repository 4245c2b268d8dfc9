#pragma once

#include <load/plan.h>

#include <variant>

namespace load {

inline constexpr int bad_flags_status = 2;

struct Command {
  /// Not resolved yet, so the plan has no addresses.
  std::string address;
  Plan plan;
  bool json = false;
  bool quiet = false;
};

/// The command, or else the exit status, once the help or the mistake has been printed.
[[nodiscard]] std::variant<Command, int> parse_flags(int argc, const char* const* argv);

}  // namespace load
