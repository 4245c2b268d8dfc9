#pragma once

#include <micro_thread/service/detail/behaviour.h>
#include <micro_thread/service/host_options.h>
#include <micro_thread/service/service.h>

#include <typeinfo>

namespace mt {
namespace detail {
class ServiceRuntime;
}

/// When a sleeping worker is woken for a ready service.
enum class WakePolicy : std::uint8_t {
  /// At once: a ready service never waits while a worker sleeps.
  latency,
  /// Only when more services wait than workers are awake, or one has waited for `frugal_delay`.
  frugal,
};

/// The options of the pool that runs services.
struct ServicesOptions {
  /// The shared pool. Dedicated threads take `scheduler` from here too.
  HostOptions workers{};
  /// When sleeping workers are woken.
  WakePolicy wake = WakePolicy::latency;
  /// Under `WakePolicy::frugal`, the longest that a ready service waits for a worker to be woken.
  Duration frugal_delay = std::chrono::milliseconds(5);
  /// A turn ends after this many messages, and a service with more to do goes to the back of the line.
  std::size_t turn_messages = 64;
  /// A turn also ends after this long.
  Duration turn_time = std::chrono::milliseconds(1);
};

/// Runs services: each is a handler with its state, and a mailbox. A service handles one message at a time,
/// so its state needs no lock, and a handler may block, fan out and call other services.
/// Any micro-thread or plain thread may use this object.
class Services {
 public:
  /// Starts the pool's workers. For `Placement::main`, call it in a scheduler.
  [[nodiscard]] static Result<Services> start(const ServicesOptions& options = {});

  Services(Services&& other) noexcept;
  Services& operator=(Services&& other) noexcept;
  /// Stops them with no time to drain.
  ~Services();

  /// Starts a service. `handler` takes `(Message&)` or `(Message&, ServiceContext&)`; if `Message` is a
  /// `std::variant`, it gets the alternative. A Call is handled under its caller's deadline. The handler may
  /// also have `on_start(ServiceContext&)` and `on_room(ServiceContext&)`. It is destroyed in a last turn.
  template <class Message, class Handler>
  [[nodiscard]] Result<Service<Message>> spawn(Handler handler, const ServiceOptions& options = {}) const {
    return handle<Message>(
        spawn_erased(std::make_unique<detail::TypedBehaviour<Message, Handler>>(std::move(handler)),
                     detail::message_type<Message>, typeid(Message), options));
  }

  /// The running service of that name. Fails with `Errc::not_found`, or if it takes another `Message`.
  template <class Message>
  [[nodiscard]] Result<Service<Message>> find(std::string_view name) const {
    return handle<Message>(find_erased(name, typeid(Message)));
  }

  /// The counters of every running service: shared ones first, each kind in the order of spawning.
  [[nodiscard]] std::vector<ServiceStats> stats() const;

  /// Closes every mailbox, and gives the services until `drain_deadline` to handle what is inside. Then it
  /// cancels the handlers, drops the rest and joins the threads. Fails if anything had to be cut short.
  /// Where services call each other, first `close` and `wait` for the callers. Call it outside any handler.
  Result<void> stop(Deadline drain_deadline);

 private:
  using CorePointer = std::shared_ptr<detail::ServiceCore>;

  explicit Services(std::unique_ptr<detail::ServiceRuntime> runtime) noexcept;
  [[nodiscard]] Result<CorePointer> spawn_erased(std::unique_ptr<detail::Behaviour> behaviour,
                                                 const detail::MessageType& type,
                                                 const std::type_info& type_id,
                                                 const ServiceOptions& options) const;
  [[nodiscard]] Result<CorePointer> find_erased(std::string_view name, const std::type_info& type_id) const;

  template <class Message>
  static Result<Service<Message>> handle(Result<CorePointer> core) {
    if (!core) return core.error();
    return Service<Message>(std::move(*core));
  }

  std::unique_ptr<detail::ServiceRuntime> runtime_;
};

}  // namespace mt
