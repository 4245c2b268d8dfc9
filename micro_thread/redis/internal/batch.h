#pragma once

#include <micro_thread/redis/internal/command_table.h>

#include <string>
#include <vector>

namespace mt::detail::redis {

/// Commands that leave in one write, so that no other call's come between them. It copies and does not check
/// them, so the library can add such as ASKING.
class Batch {
 public:
  Batch() = default;
  explicit Batch(std::span<const Command> commands);

  void add(const Command& command);
  /// MULTI, the commands and EXEC. They must be the last of the batch.
  void add_transaction(std::span<const Command> commands);

  [[nodiscard]] std::string_view bytes() const noexcept { return bytes_; }
  /// How many replies it gets.
  [[nodiscard]] std::size_t size() const noexcept { return rows_.size(); }
  /// Each command's row in the table.
  [[nodiscard]] std::span<const std::uint16_t> rows() const noexcept { return rows_; }
  [[nodiscard]] bool only_reads() const noexcept { return only_reads_; }
  /// The place of its MULTI, if it has one.
  [[nodiscard]] std::optional<std::size_t> transaction() const noexcept { return transaction_; }
  /// Of the first command that has one.
  [[nodiscard]] const std::optional<std::string>& first_key() const noexcept { return first_key_; }

 private:
  void append(const Command& command);

  Buffer bytes_;
  std::vector<std::uint16_t> rows_;
  bool only_reads_ = true;
  std::optional<std::size_t> transaction_;
  std::optional<std::string> first_key_;
};

}  // namespace mt::detail::redis
