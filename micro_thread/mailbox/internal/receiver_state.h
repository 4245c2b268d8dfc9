#pragma once

#include <micro_thread/mailbox/internal/shared_region.h>

namespace mt::detail {

/// The receiver's role in a ProcessMailbox, held until this is destroyed.
class ReceiverState : public std::enable_shared_from_this<ReceiverState> {
 public:
  /// The caller has taken the role.
  explicit ReceiverState(std::shared_ptr<SharedRegion> region) noexcept;
  ReceiverState(const ReceiverState&) = delete;
  ReceiverState& operator=(const ReceiverState&) = delete;
  ~ReceiverState();

  [[nodiscard]] Result<ProcessMessage> receive(Deadline deadline);
  [[nodiscard]] Result<ProcessMessage> try_receive();

  /// Ends `call`: with `bytes`, or as dropped if that is null. Thread-safe.
  Result<void> answer(const ProcessMessage& call, const std::string_view* bytes) noexcept;

 private:
  [[nodiscard]] std::optional<ProcessMessage> take_from(std::size_t sender);
  [[nodiscard]] bool has_mail() const noexcept;
  [[nodiscard]] bool a_sender_is_putting() const noexcept;

  std::shared_ptr<SharedRegion> region_;
  std::uint32_t epoch_;
  unsigned fork_epoch_;
  std::size_t next_sender_ = 0;
  bool waiting_ = false;
};

}  // namespace mt::detail
