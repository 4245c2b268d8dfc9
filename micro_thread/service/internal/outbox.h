#pragma once

#include <micro_thread/mailbox/detail/mailbox_core.h>
#include <micro_thread/service/detail/posted.h>

#include <deque>
#include <map>

namespace mt::detail {

/// The posts for one receiver. It takes them in order, so all but the last `waiting` are done.
struct OutboxLane {
  Outbox* outbox = nullptr;
  std::shared_ptr<SendQueue> queue;
  std::deque<std::unique_ptr<Posted>> posts;
  std::atomic<std::size_t> waiting{0};
  std::atomic<bool> wants_room{false};
};

/// Owns the messages that a service has posted and their receivers have not taken yet. Receivers pull them
/// from their lines, on their own threads, and only count them here.
class Outbox {
 public:
  /// `capacity` is for each receiver. `owner` is told when it has something to do here.
  Outbox(std::size_t capacity, MailListener& owner) noexcept : capacity_(capacity), owner_(owner) {}

  // Any thread may read these.
  [[nodiscard]] std::size_t length() const noexcept { return length_.load(); }
  [[nodiscard]] std::uint64_t dropped() const noexcept { return dropped_.load(); }

  /// Fails if that receiver's share is full, and then asks for a notice of room.
  [[nodiscard]] Result<void> check_room(const SendQueue& queue) noexcept;
  void add(std::shared_ptr<SendQueue> queue, std::unique_ptr<Posted> posted);
  [[nodiscard]] bool has_room_notice() const noexcept { return has_notice_.load(); }
  [[nodiscard]] bool take_room_notice() noexcept { return has_room_notice() && has_notice_.exchange(false); }
  /// Frees the messages that are done. A refused call only fails then.
  void tidy();
  /// Drops what is left. No receiver touches it afterwards.
  void abandon() noexcept;

 private:
  friend class Posted;
  using Posts = std::vector<std::unique_ptr<Posted>>;

  /// The caller destroys them afterwards, as a message's destructor may park or post.
  static void take_done(OutboxLane& lane, Posts& done);

  std::size_t capacity_;
  MailListener& owner_;
  std::map<const SendQueue*, OutboxLane> lanes_;
  std::atomic<std::size_t> length_{0};
  std::atomic<std::uint64_t> dropped_{0};
  std::atomic<bool> has_notice_{false};
};

}  // namespace mt::detail
