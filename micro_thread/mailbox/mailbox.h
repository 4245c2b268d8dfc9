#pragma once

#include <micro_thread/mailbox/address.h>

#include <vector>

namespace mt {

/// The options of a Mailbox.
struct MailboxOptions {
  /// What errors and reports call it.
  std::string name = "mailbox";
  /// Messages that it holds, from 1 to 2^24. Memory for them is taken at the first send.
  std::size_t capacity = 256;
};

/// What mailboxes of all types share.
class AnyMailbox {
 public:
  /// Refuses all later sends, and those that wait. What is inside can still be received. Thread-safe.
  void close() noexcept { core_->close(); }
  /// The mailbox's counters. Thread-safe.
  [[nodiscard]] MailboxStats stats() const noexcept { return core_->stats(); }

 protected:
  explicit AnyMailbox(std::shared_ptr<detail::MailboxCore> core) noexcept : core_(std::move(core)) {}
  AnyMailbox(AnyMailbox&&) noexcept = default;
  AnyMailbox& operator=(AnyMailbox&& other) noexcept {
    const AnyMailbox old(std::exchange(core_, std::move(other.core_)));
    return *this;
  }
  ~AnyMailbox() {
    if (core_ != nullptr) core_->discard_all();
  }

  std::shared_ptr<detail::MailboxCore> core_;

 private:
  friend Result<std::size_t> wait_for_mail(std::span<AnyMailbox* const> mailboxes, Deadline deadline);
};

/// The receiving end of a bounded queue between threads. One micro-thread or plain thread receives at a time.
/// Destroying it closes it and destroys the messages inside, which fails the calls among them.
template <class Message>
class Mailbox : public AnyMailbox {
 public:
  /// Throws BadResult if the capacity is out of range.
  explicit Mailbox(MailboxOptions options = {})
      : AnyMailbox(detail::MailboxCore::create(detail::message_type<Message>, options.capacity,
                                               std::move(options.name))) {}

  /// The sending end, which may outlive the mailbox.
  [[nodiscard]] Address<Message> address() const noexcept { return Address<Message>(core_); }

  /// Waits for the next message. Once the mailbox is closed and empty, it fails with `Errc::closed`.
  [[nodiscard]] Result<Message> receive(Deadline deadline = {}) {
    if (core_->front() == nullptr || !detail::MailboxCore::is_unhindered(deadline)) {
      const auto core = core_;  // This Mailbox may be assigned to or destroyed during the wait.
      if (auto ready = core->wait_for_front(deadline); !ready) return ready.error();
      return Result<Message>(tl::in_place, core->template take<Message>());
    }
    return Result<Message>(tl::in_place, core_->template take<Message>());
  }

  /// Never waits: fails with `Errc::empty` or `Errc::closed`.
  [[nodiscard]] Result<Message> try_receive() {
    if (core_->front() == nullptr) return core_->why_empty();
    return Result<Message>(tl::in_place, core_->template take<Message>());
  }

  /// Waits for a message, then appends those that are there to `into`, up to `most`. Returns how many.
  [[nodiscard]] Result<std::size_t> receive_batch(std::vector<Message>& into, std::size_t most,
                                                  Deadline deadline = {}) {
    const auto core = core_;  // As in `receive`.
    if (auto ready = core->wait_for_batch(most, deadline); !ready) return ready.error();
    const std::size_t count = core->count_waiting(most);
    if (into.capacity() - into.size() < count)  // First, so a throw loses nothing.
      into.reserve(into.size() + std::max(into.size(), count));
    core->template take_many<Message>(count, [&](Message&& message) { into.push_back(std::move(message)); });
    return count;
  }
};

/// Waits until one of `mailboxes` has a message, or is closed and empty, and returns its index. Follow it
/// with `try_receive`. Busy mailboxes take turns.
[[nodiscard]] Result<std::size_t> wait_for_mail(std::span<AnyMailbox* const> mailboxes,
                                                Deadline deadline = {});

[[nodiscard]] inline Result<std::size_t> wait_for_mail(std::initializer_list<AnyMailbox*> mailboxes,
                                                       Deadline deadline = {}) {
  return wait_for_mail(std::span(mailboxes), deadline);
}

}  // namespace mt
