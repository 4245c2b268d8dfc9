#pragma once

#include <micro_thread/base/buffer.h>
#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>
#include <micro_thread/mailbox/stats.h>
#include <micro_thread/sync/request_context.h>

#include <memory>
#include <string>

namespace mt {
namespace detail {
class SharedRegion;
class SenderState;
class ReceiverState;
}  // namespace detail

/// The options of a ProcessMailbox.
struct ProcessMailboxOptions {
  /// What errors and reports call it.
  std::string name = "mailbox";
  /// Messages that each sender may have inside.
  std::size_t capacity = 256;
  /// Bytes that each sender may have inside, counting 32 more for each message.
  std::size_t ring_bytes = std::size_t{256} * 1024;
  /// The longest message or reply. A longer one fails with `Errc::too_large`.
  std::size_t max_message = std::size_t{64} * 1024;
  /// ProcessSenders that may exist at once. Each costs every process a descriptor.
  std::size_t max_senders = 16;
  /// Calls that each sender may have under way. Further callers wait their turn.
  std::size_t max_calls = 64;
};

/// A message from another process. If it is a call, destroying it unanswered fails the caller with
/// `Errc::no_reply`. It may move to any thread of its process.
class ProcessMessage {
 public:
  ProcessMessage(ProcessMessage&&) noexcept = default;
  ProcessMessage& operator=(ProcessMessage other) noexcept;
  ~ProcessMessage();

  /// The message.
  [[nodiscard]] std::string_view bytes() const noexcept { return bytes_; }
  /// Whether it is a call that has no reply yet.
  [[nodiscard]] bool wants_reply() const noexcept { return receiver_ != nullptr; }
  /// When the caller gives up; never for a plain message.
  [[nodiscard]] Deadline deadline() const noexcept { return deadline_; }
  /// The caller's RequestContext; empty for a plain message. It does not count against `max_message`.
  [[nodiscard]] RequestContext context() const noexcept { return context_; }

  /// Answers a call, without waiting. A late reply is dropped. One past `max_message` fails here and for the
  /// caller.
  Result<void> reply(std::string_view bytes);

 private:
  friend class detail::ReceiverState;
  ProcessMessage() noexcept = default;

  Buffer bytes_;
  Deadline deadline_;
  RequestContext context_;
  std::shared_ptr<detail::ReceiverState> receiver_;
  std::size_t sender_ = 0;
  std::size_t slot_ = 0;
  std::uint64_t ticket_ = 0;
};

/// The role of a ProcessMailbox's one receiver. It lasts until this and its unanswered calls are destroyed,
/// or the process dies. Use it from one micro-thread at a time.
class ProcessReceiver {
 public:
  /// Waits for the next message, taking the senders in turn. A message is delivered at most once, and a call
  /// whose caller has given up is skipped. Once the mailbox is closed and empty, it fails with
  /// `Errc::closed`.
  [[nodiscard]] Result<ProcessMessage> receive(Deadline deadline = {});
  /// Never waits: fails with `Errc::empty` or `Errc::closed`.
  [[nodiscard]] Result<ProcessMessage> try_receive();

 private:
  friend class ProcessMailbox;
  explicit ProcessReceiver(std::shared_ptr<detail::ReceiverState> state) noexcept
      : state_(std::move(state)) {}

  std::shared_ptr<detail::ReceiverState> state_;
};

/// One of a ProcessMailbox's senders, with a ring of its own. Any micro-thread or plain thread of its process
/// may use it, for as long as the scheduler that made it runs. The sends are those of Address.
class ProcessSender {
 public:
  ProcessSender(ProcessSender&&) noexcept = default;
  ProcessSender& operator=(ProcessSender other) noexcept {
    state_.swap(other.state_);
    return *this;
  }
  /// Frees its place at once. Sends and calls that still wait fail with `Errc::closed`.
  ~ProcessSender();

  /// Sends without waiting, or fails with `Errc::full`. With no receiver, messages stay in the mailbox for
  /// the next.
  [[nodiscard]] Result<void> try_send(std::string_view bytes) const;
  /// Sends, and waits in line if this sender's ring is full.
  [[nodiscard]] Result<void> send(std::string_view bytes, Deadline deadline = {}) const;

  /// Sends a message and waits for its reply. Fails with `Errc::no_receiver` if the receiver dies first, or
  /// has died and has no successor yet. Before there has been any receiver, it waits for the first.
  [[nodiscard]] Result<Buffer> call(std::string_view bytes, Deadline deadline = {}) const;

 private:
  friend class ProcessMailbox;
  friend class ServiceContext;
  explicit ProcessSender(std::shared_ptr<detail::SenderState> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<detail::SenderState> state_;
};

/// A bounded mailbox of byte messages in shared memory. Make it before `fork`: the processes that inherit it
/// each take a role. It has no name in the file system, and ends with the last of them. A process may be
/// killed at any instant without tearing a message or blocking the others. Copies share one mailbox.
class ProcessMailbox {
 public:
  /// Maps the shared memory. It needs no scheduler.
  [[nodiscard]] static Result<ProcessMailbox> create(const ProcessMailboxOptions& options = {});

  /// Takes the receiver's role, with whatever the last receiver left unread. `Errc::busy` if that one lives.
  [[nodiscard]] Result<ProcessReceiver> open_receiver() const;
  /// Takes a free or a dead sender's place. Call it in a scheduler, which then serves that sender.
  [[nodiscard]] Result<ProcessSender> open_sender() const;

  /// Refuses all later sends, in every process. The receiver still gets what is inside.
  void close() const noexcept;
  /// The counters over all senders. The high-water mark is that of the fullest one.
  [[nodiscard]] MailboxStats stats() const noexcept;

 private:
  explicit ProcessMailbox(std::shared_ptr<detail::SharedRegion> region) noexcept
      : region_(std::move(region)) {}

  std::shared_ptr<detail::SharedRegion> region_;
};

}  // namespace mt
