#pragma once

#include <micro_thread/mailbox/address.h>

namespace mt {

/// Where a service's turns run.
enum class Placement : std::uint8_t {
  /// On whichever of the pool's workers is idle. It may have another thread for each turn, so it must keep
  /// no socket, Task or Timer from one message to the next.
  shared,
  /// On a thread of its own.
  dedicated,
  /// On the scheduler that started the Services, beside that one's other micro-threads.
  main,
};

/// The options of one service.
struct ServiceOptions {
  /// What `Services::find` and reports call it. Empty means that it cannot be found.
  std::string name{};
  /// Which thread it runs on.
  Placement placement = Placement::shared;
  /// For `dedicated`: the CPU that its thread is pinned to.
  std::optional<int> cpu{};
  /// Messages that its mailbox holds.
  std::size_t capacity = 256;
  /// Posted messages that may wait for each receiver; at least 1.
  std::size_t outbox_capacity = 256;
  /// The most timers that it may have at once.
  std::size_t max_timers = 65536;
};

/// The counters of one service. The times cover a handler and its joined children as one, and grow as each
/// message or timer is finished.
struct ServiceStats {
  std::string name;               ///< The service's name.
  Duration running{};             ///< It had a thread. Time that the kernel gave to other threads counts too.
  Duration ready{};               ///< It could have run, but had no thread.
  Duration parked{};              ///< A handler was waiting, as for a reply.
  std::uint64_t turns = 0;        ///< How often it got a thread.
  std::uint64_t handled = 0;      ///< Messages that the handler got.
  std::uint64_t skipped = 0;      ///< Calls whose callers had given up, and messages left at its end.
  std::uint64_t exceptions = 0;   ///< Each is also logged. The service goes on.
  std::size_t outbox_length = 0;  ///< Posted messages that wait now.
  std::uint64_t posts_dropped = 0;  ///< Those whose receiver closed, or that died with the service.
  MailboxStats mailbox;             ///< Its mailbox's counters.
};

namespace detail {

class ServiceCore;
[[nodiscard]] ServiceStats stats_of(const ServiceCore& service);
[[nodiscard]] Result<void> wait_for_end(ServiceCore& service, Deadline deadline);
[[nodiscard]] std::shared_ptr<MailboxCore> mailbox_of(const ServiceCore& service) noexcept;

}  // namespace detail

/// A service's handle: its Address, and a little more. `close` ends the service once it has handled what is
/// in its mailbox; dropping the handles does not. Copy it freely, and use it from any thread.
template <class Message>
class Service : public Address<Message> {
 public:
  /// Waits until the service has ended and its handler is destroyed.
  [[nodiscard]] Result<void> wait(Deadline deadline = {}) const {
    const auto service = service_;  // This handle may be assigned to or destroyed during the wait.
    return detail::wait_for_end(*service, deadline);
  }
  /// The service's counters.
  [[nodiscard]] ServiceStats stats() const { return detail::stats_of(*service_); }

 private:
  friend class Services;
  explicit Service(std::shared_ptr<detail::ServiceCore> service) noexcept
      : Address<Message>(detail::mailbox_of(*service)), service_(std::move(service)) {}

  std::shared_ptr<detail::ServiceCore> service_;
};

}  // namespace mt
