#pragma once

#include <micro_thread/mailbox/call.h>
#include <micro_thread/mailbox/detail/mailbox_core.h>

namespace mt {

template <class Message>
class Mailbox;
class ServiceContext;

/// The sending end of a mailbox. Copy it freely: any micro-thread or plain thread may use it, and each
/// sender's messages arrive in its order. A message is only moved from if it goes in, so after a failure the
/// caller still has it.
template <class Message>
class Address {
  static_assert(std::is_nothrow_move_constructible_v<Message>, "a message must move without throwing");

 public:
  /// Sends without waiting. Fails with `Errc::full` or `Errc::closed`.
  [[nodiscard]] Result<void> try_send(Message&& message) const {
    return core_->put_fast(message) ? Result<void>() : core_->try_send(&message);
  }

  /// Sends, and waits in line with other senders if the mailbox is full. While there is room it only yields
  /// after many sends in a row.
  [[nodiscard]] Result<void> send(Message&& message, Deadline deadline = {}) const {
    if (!core_->put_soon(message)) [[unlikely]] {
      const auto core = core_;  // This Address may be assigned to or destroyed during the wait.
      return core->send(&message, deadline);
    }
    detail::MailboxCore::yield_if_flooding();
    return {};
  }

  /// The same two, with a copy.
  [[nodiscard]] Result<void> try_send(const Message& message) const { return try_send(Message(message)); }
  [[nodiscard]] Result<void> send(const Message& message, Deadline deadline = {}) const {
    return send(Message(message), deadline);
  }

  /// Sends `request` and waits for the reply, all inside one deadline, which travels with it, as does the
  /// RequestContext. `Message` must be `Call<Request, Response>`, or a `std::variant` with that among its
  /// types. It uses the request up. On failure, `may_have_been_sent()` says whether the receiver may have
  /// seen the request.
  template <class Argument, class Kind = detail::CallFor<Message, Argument>>
  [[nodiscard]] Result<typename Kind::Response> call(Argument request, Deadline deadline = {}) const {
    const auto slot = std::make_shared<detail::ReplySlot<typename Kind::Response>>(deadline);
    const auto core = core_;  // This Address may be assigned to during the wait.
    Result<void> step = slot->begin();
    if (step)
      step = send(Call<typename Kind::Request, typename Kind::Response>(std::move(request), slot), deadline);
    if (step) step = slot->wait(core->name());
    if (!step) return step.error().with_peer(core->name());
    Result<typename Kind::Response>& outcome = *slot->outcome;
    if (outcome) return std::move(outcome);
    const Error error = outcome.error().with_sent(slot->was_seen());
    return error.peer().empty() ? error.with_peer(core->name()) : error;
  }

  /// Refuses all later sends, and those that wait. The receiver still gets what is inside.
  void close() const noexcept { core_->close(); }
  /// Whether the mailbox is closed.
  [[nodiscard]] bool is_closed() const noexcept { return core_->is_closed(); }
  /// The mailbox's counters.
  [[nodiscard]] MailboxStats mailbox_stats() const noexcept { return core_->stats(); }

 protected:
  explicit Address(std::shared_ptr<detail::MailboxCore> core) noexcept : core_(std::move(core)) {}

 private:
  friend class Mailbox<Message>;
  friend class ServiceContext;

  std::shared_ptr<detail::MailboxCore> core_;
};

}  // namespace mt
