#pragma once

#include <micro_thread/redis/internal/command_table.h>
#include <micro_thread/redis/script.h>

namespace mt::detail::redis {

/// What the copies of one Script share. It never changes.
class ScriptState {
 public:
  explicit ScriptState(std::string source);

  /// The call as an EVALSHA, and as an EVAL.
  [[nodiscard]] static Command by_digest(const mt::redis::ScriptCall& call);
  [[nodiscard]] static Command by_source(const mt::redis::ScriptCall& call);

 private:
  std::string source_;
  std::string digest_;
};

}  // namespace mt::detail::redis
