#include <micro_thread/redis/internal/batch.h>

namespace mt::detail::redis {

Batch::Batch(std::span<const Command> commands) {
  rows_.reserve(commands.size());
  for (const Command& command : commands) add(command);
}

void Batch::add(const Command& command) {
  append(command);
  only_reads_ = only_reads_ && is_read(command);
  if (!first_key_) first_key_ = redis::first_key(command);
}

void Batch::add_transaction(std::span<const Command> commands) {
  transaction_ = size();
  append(Command("MULTI"));
  for (const Command& command : commands) add(command);
  append(Command("EXEC"));
}

void Batch::append(const Command& command) {
  bytes_.append(CommandAccess::encoded(command));
  rows_.push_back(CommandAccess::row(command));
}

}  // namespace mt::detail::redis
