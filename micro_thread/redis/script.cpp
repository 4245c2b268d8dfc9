#include <micro_thread/redis/script.h>

#include <micro_thread/redis/internal/script_state.h>

#include <boost/uuid/detail/sha1.hpp>

namespace mt::detail::redis {

ScriptState::ScriptState(std::string source) : source_(std::move(source)) {
  boost::uuids::detail::sha1 hash;
  hash.process_bytes(source_.data(), source_.size());
  boost::uuids::detail::sha1::digest_type parts;
  hash.get_digest(parts);
  for (const auto part : parts) digest_ += fmt::format("{:0{}x}", part, 2 * sizeof part);
}

Command ScriptState::by_digest(const mt::redis::ScriptCall& call) {
  Command command("EVALSHA", call.script_->digest_);
  CommandAccess::add_arguments(command, call.arguments_);
  return command;
}

Command ScriptState::by_source(const mt::redis::ScriptCall& call) {
  Command command("EVAL", call.script_->source_);
  CommandAccess::add_arguments(command, call.arguments_);
  return command;
}

}  // namespace mt::detail::redis

namespace mt::redis {

Script::Script(std::string source)
    : state_(std::make_shared<detail::redis::ScriptState>(std::move(source))) {}

ScriptCall::ScriptCall(std::shared_ptr<detail::redis::ScriptState> script, const Keys& keys)
    : script_(std::move(script)), arguments_("", keys.size()) {
  detail::redis::CommandAccess::add_keys(arguments_, keys);
}

Command ScriptCall::command() const { return detail::redis::ScriptState::by_source(*this); }

}  // namespace mt::redis
