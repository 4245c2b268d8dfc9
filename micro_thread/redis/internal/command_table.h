#pragma once

// What the client must know of a command: whether it may be repeated, where it may go, and its first key.

#include <micro_thread/base/result.h>
#include <micro_thread/redis/command.h>

#include <optional>
#include <span>

namespace mt::detail::redis {

using mt::redis::Command;
using mt::redis::Keys;

struct CommandAccess {
  /// Room for "*", any count and the line's end.
  static constexpr std::size_t header = 24;

  /// As it is sent. The command must have passed `check_command`, or be the library's own.
  static std::string_view encoded(const Command& command) noexcept {
    return {command.bytes_.data() + command.start_, command.bytes_.size() - command.start_};
  }
  static std::uint16_t row(const Command& command) noexcept { return command.row_; }
  /// The same, without the count.
  static std::string_view words(const Command& command) noexcept {
    return command.bytes_.view().substr(std::min(header, command.bytes_.size()));
  }
  static bool is_whole(const Command& command) noexcept {
    return !command.has_null_ && command.start_ != 0 && command.size() != 0;
  }
  /// Adds all of `from`'s words but its name.
  static void add_arguments(Command& to, const Command& from);
  static void add_keys(Command& to, const Keys& keys) { add_arguments(to, keys.words_); }
};

/// Walks a command's words, from its name on.
class Words {
 public:
  explicit Words(const Command& command) noexcept : rest_(CommandAccess::words(command)) {}
  /// None after the last.
  std::optional<std::string_view> next() noexcept;
  Words& skip(std::size_t count) noexcept;
  /// The words to come, as they are sent.
  [[nodiscard]] std::string_view rest() const noexcept { return rest_; }

 private:
  std::string_view rest_;
};

/// Whether `word` is `capitals` to Redis, which ignores case.
[[nodiscard]] bool is_word(std::string_view word, std::string_view capitals) noexcept;

struct CommandRow {
  enum class Use : std::uint8_t {
    read,           ///< It changes nothing, so it may be repeated.
    write,          ///< Or anything else that must not be repeated.
    blocking,       ///< It may wait on the server.
    stream_read,    ///< It is blocking if it has BLOCK.
    wait,           ///< It is blocking, and is about earlier writes on its own connection.
    by_subcommand,  ///< Some of its subcommands are refused.
    refused,        ///< It changes its connection's state, or does not get exactly one reply.
  };
  enum class Key : std::uint8_t {
    none,
    first,          ///< Its first argument.
    second,         ///< Its second argument.
    count_first,    ///< Its first argument counts the keys that follow.
    count_second,   ///< Its second argument does.
    after_streams,  ///< After the word STREAMS.
    migrate,        ///< The third, or if that is empty, after the word KEYS.
  };

  std::string_view name;  ///< In capitals.
  Use use;
  Key key;
  const char* advice = nullptr;  ///< Why it is refused, and what to use.
};

/// The first row is for all names that the table lacks, such as a module's: a write, with its key first.
[[nodiscard]] std::span<const CommandRow> command_rows() noexcept;
[[nodiscard]] std::uint16_t find_row(std::string_view name) noexcept;
[[nodiscard]] inline const CommandRow& row_of(const Command& command) noexcept {
  return command_rows()[CommandAccess::row(command)];
}

/// Fails, unsent, for a user's command that is malformed or would change its connection's state. Otherwise it
/// gives whether the command may block, which WAIT does too.
[[nodiscard]] Result<bool> check_command(const Command& command) noexcept;
/// The same for all of them, and whether any may block.
[[nodiscard]] Result<bool> check_commands(std::span<const Command> commands) noexcept;
/// Whether sending it twice is harmless.
[[nodiscard]] bool is_read(const Command& command) noexcept;
/// None if it has no key. An empty key is a key.
[[nodiscard]] std::optional<std::string_view> first_key(const Command& command) noexcept;
/// What reports call it. It never holds an argument, even if one was pasted into the name.
[[nodiscard]] std::string_view shown_name(const Command& command) noexcept;

}  // namespace mt::detail::redis
