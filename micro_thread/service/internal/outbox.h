#pragma once

#include <micro_thread/mailbox/detail/mailbox_core.h>
#include <micro_thread/service/detail/posted.h>

#include <vector>

namespace mt::detail {

/// Owns the messages that a service has posted and their receivers have not taken yet. Receivers pull them
/// from their lines, on their own threads, and only mark them done here.
class Outbox {
 public:
  /// `owner` is told when room appears after a refusal, and when a message was refused by its receiver.
  Outbox(std::size_t capacity, MailListener& owner) noexcept : capacity_(capacity), owner_(owner) {}

  // Any thread may read these.
  [[nodiscard]] std::size_t length() const noexcept { return length_.load(); }
  [[nodiscard]] std::uint64_t dropped() const noexcept { return dropped_.load(); }

  /// Fails if it is full, and then asks to be told of room.
  [[nodiscard]] Result<void> check_room(const SendQueue& queue) noexcept;
  void add(std::shared_ptr<SendQueue> queue, std::unique_ptr<Posted> posted);
  /// True once after a refusal, when there is room again.
  [[nodiscard]] bool take_room_notice() noexcept;
  /// Frees the messages that are done, if that is due.
  void tidy() noexcept;
  /// Drops what is left. No receiver touches it afterwards.
  void abandon() noexcept;

 private:
  friend class Posted;

  std::size_t capacity_;
  MailListener& owner_;
  std::vector<std::unique_ptr<Posted>> posted_;
  std::atomic<std::size_t> length_{0};
  std::atomic<std::uint64_t> dropped_{0};
  std::uint64_t tidied_drops_ = 0;
  std::atomic<bool> wants_room_{false};
};

}  // namespace mt::detail
