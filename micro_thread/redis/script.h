#pragma once

#include <micro_thread/redis/command.h>

#include <memory>
#include <string>

namespace mt::detail::redis {
class ScriptState;
}  // namespace mt::detail::redis

namespace mt::redis {

class ScriptCall;

/// A Lua script, for `Client::eval`. Make it once: it remembers its SHA-1, so later calls send only that.
/// Copies are cheap, and any thread and any client may use it.
class Script {
 public:
  explicit Script(std::string source);

  /// The script with its KEYS and its ARGV.
  template <Argument... Args>
  [[nodiscard]] ScriptCall with(const Keys& keys, const Args&... args) const;

 private:
  std::shared_ptr<detail::redis::ScriptState> state_;
};

/// A script with its keys and arguments, from `Script::with`.
class ScriptCall {
 public:
  /// As an EVAL with the whole source, for a pipeline or a transaction.
  [[nodiscard]] Command command() const;

 private:
  friend class Script;
  friend class detail::redis::ScriptState;
  ScriptCall(std::shared_ptr<detail::redis::ScriptState> script, const Keys& keys);

  std::shared_ptr<detail::redis::ScriptState> script_;
  Command arguments_;  // Under an empty name.
};

template <Argument... Args>
ScriptCall Script::with(const Keys& keys, const Args&... args) const {
  ScriptCall call(state_, keys);
  call.arguments_.add(args...);
  return call;
}

}  // namespace mt::redis
