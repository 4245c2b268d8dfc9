#pragma once

#include <micro_thread/mailbox/address.h>
#include <micro_thread/mailbox/process_mailbox.h>
#include <micro_thread/service/detail/posted.h>

#include <functional>

namespace mt {
namespace detail {
class ServiceCore;
}

/// Names a service's timer, for `ServiceContext::cancel`.
enum class TimerId : std::uint64_t {};

/// A service's view of itself. Use it only in that service's handler and timers, and their joined children.
class ServiceContext {
 public:
  /// What a timer calls.
  using TimerCallback = std::function<void(ServiceContext&)>;

  ServiceContext(const ServiceContext&) = delete;
  ServiceContext& operator=(const ServiceContext&) = delete;

  /// The service's name.
  [[nodiscard]] std::string_view name() const noexcept;

  /// Sends without waiting. If the receiver has no room, the message waits in this service's outbox, in order
  /// with its other sends, and goes in when room appears. What is still there when the service ends is
  /// dropped and counted. With that receiver's share of the outbox full, it fails with `Errc::full`, the
  /// caller still has the message, and the handler's `on_room` is called once there is room again.
  template <class Message>
  [[nodiscard]] Result<void> post(const Address<Message>& to, std::type_identity_t<Message>&& message) {
    if (to.core_->put_fast(message)) return {};
    const Result<bool> placed = offer(*to.core_, &message);
    if (!placed) return placed.error();
    if (!*placed) keep(to.core_, std::make_unique<detail::PostedValue<Message>>(std::move(message)));
    return {};
  }
  [[nodiscard]] Result<void> post(const ProcessSender& to, std::string_view bytes);

  /// Calls `callback` at `time`, as if it were a message, but a full mailbox cannot refuse it.
  [[nodiscard]] Result<TimerId> after(Deadline time, TimerCallback callback);
  /// The same at every multiple of `period` from now. Ticks that pass while the service is busy are skipped.
  [[nodiscard]] Result<TimerId> every(Duration period, TimerCallback callback);
  /// Harmless if the timer has fired or was cancelled.
  void cancel(TimerId timer) noexcept;

  /// Ends the service when the current handler returns. The messages left in its mailbox are dropped, and
  /// the calls among them fail with `Errc::closed`.
  void exit() noexcept;

 private:
  friend class detail::ServiceCore;
  explicit ServiceContext(detail::ServiceCore& core) noexcept : core_(core) {}

  /// True if the message went in, and false if the outbox has room for it.
  Result<bool> offer(detail::SendQueue& queue, void* message);
  void keep(std::shared_ptr<detail::SendQueue> queue, std::unique_ptr<detail::Posted> posted);

  detail::ServiceCore& core_;
};

}  // namespace mt
