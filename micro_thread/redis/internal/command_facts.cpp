// What follows from a command's row in the table and from its arguments.

#include <micro_thread/redis/internal/command_table.h>

#include <algorithm>
#include <array>

namespace mt::detail::redis {
namespace {

struct StreamOptions {
  bool blocks = false;
  std::optional<std::string_view> first_key;
};

// A group or a consumer may be named like an option, so the options are read as the server reads them.
StreamOptions read_stream_options(const Command& command) noexcept {
  StreamOptions found;
  Words words(command);
  words.skip(1);
  while (const std::optional<std::string_view> word = words.next()) {
    if (is_word(*word, "STREAMS")) break;
    found.blocks = found.blocks || is_word(*word, "BLOCK");
    if (is_word(*word, "GROUP")) words.skip(2);
  }
  found.first_key = words.next();
  return found;
}

std::optional<std::string_view> key_after_count(Words words) noexcept {
  return words.next() == "0" ? std::nullopt : words.next();
}

std::optional<std::string_view> migrated_key(const Command& command) noexcept {
  Words words(command);
  if (const std::optional<std::string_view> key = words.skip(3).next(); !key || !key->empty()) return key;
  words.skip(2);
  while (const std::optional<std::string_view> word = words.next()) {
    if (is_word(*word, "KEYS")) return words.next();
    words.skip(is_word(*word, "AUTH") ? 1 : is_word(*word, "AUTH2") ? 2 : 0);
  }
  return "";
}

bool changes_its_connection(std::string_view subcommand) noexcept {
  static constexpr std::array refused{"CACHING",  "CAPA",  "DEBUG",   "IMPORT-SOURCE", "NO-EVICT",
                                      "NO-TOUCH", "REPLY", "SETINFO", "SETNAME",       "TRACKING"};
  return std::ranges::any_of(refused, [&](const char* name) { return is_word(subcommand, name); });
}

[[gnu::cold]] Error bad_command(const char* reason) noexcept {
  return Error(std::errc::invalid_argument, "check the command").with_reason(reason);
}

// Some servers compare a name only up to a NUL, and would find a command that the table did not.
Result<bool> check_unknown_name(std::string_view name) noexcept {
  if (name.empty()) return bad_command("its name is empty");
  if (std::ranges::any_of(name, [](unsigned char letter) { return letter <= ' '; }))
    return bad_command(
        "its name has a space or a control character: pass each word as an argument of its own");
  return false;
}

}  // namespace

Result<bool> check_command(const Command& command) noexcept {
  using enum CommandRow::Use;
  if (!CommandAccess::is_whole(command))
    return bad_command("an argument is a null pointer, or the command was moved from or not finished");
  if (CommandAccess::row(command) == 0) return check_unknown_name(command.name());
  const CommandRow& row = row_of(command);
  if (row.use == read || row.use == write) return false;
  if (row.use == stream_read) return read_stream_options(command).blocks;
  if (row.use == blocking || row.use == wait) return true;
  const std::string_view subcommand = command[1];
  if (row.use == by_subcommand && !changes_its_connection(subcommand.substr(0, subcommand.find('\0'))))
    return false;
  return Error(std::errc::operation_not_supported, "check the command", row.name).with_reason(row.advice);
}

Result<bool> check_commands(std::span<const Command> commands) noexcept {
  bool may_block = false;
  for (const Command& command : commands) {
    const Result<bool> blocks = check_command(command);
    if (!blocks) return blocks.error();
    may_block = may_block || *blocks;
  }
  return may_block;
}

bool is_read(const Command& command) noexcept {
  const CommandRow& row = row_of(command);
  return row.use == CommandRow::Use::read || (row.use == CommandRow::Use::stream_read && row.name == "XREAD");
}

std::optional<std::string_view> first_key(const Command& command) noexcept {
  using enum CommandRow::Key;
  switch (row_of(command).key) {
    case none: break;
    case first: return Words(command).skip(1).next();
    case second: return Words(command).skip(2).next();
    case count_first: return key_after_count(Words(command).skip(1));
    case count_second: return key_after_count(Words(command).skip(2));
    case after_streams: return read_stream_options(command).first_key;
    case migrate: return migrated_key(command);
  }
  return std::nullopt;
}

std::string_view shown_name(const Command& command) noexcept {
  if (CommandAccess::row(command) != 0) return row_of(command).name;
  const std::string_view name = command.name().substr(0, 32);
  return {name.begin(),
          std::ranges::find_if(name, [](char letter) { return letter <= ' ' || letter > '~'; })};
}

}  // namespace mt::detail::redis
