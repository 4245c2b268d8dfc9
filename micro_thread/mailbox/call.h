#pragma once

#include <micro_thread/mailbox/detail/reply_slot.h>

#include <memory>
#include <variant>

namespace mt {

template <class Message>
class Address;
namespace detail {
template <class Message>
void mark_seen(Message& message) noexcept;
}

/// A message that wants a reply; `Address::call` makes it. The receiver may keep it, or pass it on to any
/// thread, and reply later. Destroying it unanswered fails the caller with `Errc::no_reply`.
template <class Request, class Response>
class Call {
  static_assert(std::is_nothrow_move_constructible_v<Request>, "a request must move without throwing");

 public:
  Call(Call&&) noexcept = default;
  Call& operator=(Call&& other) noexcept {
    drop();
    request = std::move(other.request);
    slot_ = std::move(other.slot_);
    return *this;
  }
  ~Call() { drop(); }

  /// Gives the caller a value or an Error. It never waits. A second or late reply is dropped.
  void reply(Result<Response> outcome) {
    if (slot_ == nullptr) return;
    slot_->outcome.emplace(std::move(outcome));
    std::exchange(slot_, nullptr)->complete();
  }

  void reply()
    requires std::is_void_v<Response>
  {
    reply({});
  }

  /// When the caller gives up.
  [[nodiscard]] Deadline deadline() const noexcept {
    return slot_ != nullptr ? slot_->deadline() : Deadline();
  }
  /// The caller's RequestContext; empty once the call has its reply. A service's handler already runs in it.
  [[nodiscard]] RequestContext context() const noexcept {
    return slot_ != nullptr ? slot_->context() : RequestContext();
  }
  /// False once the caller has its reply, or has given up.
  [[nodiscard]] bool is_awaited() const noexcept { return slot_ != nullptr && slot_->is_awaited(); }

  /// What the caller asks.
  Request request;

 private:
  template <class>
  friend class Address;
  template <class Message>
  friend void detail::mark_seen(Message& message) noexcept;

  Call(Request&& asked, std::shared_ptr<detail::ReplySlot<Response>> slot) noexcept
      : request(std::move(asked)), slot_(std::move(slot)) {}

  void drop() noexcept {
    if (slot_ != nullptr) reply(slot_->why_dropped());
  }

  std::shared_ptr<detail::ReplySlot<Response>> slot_;
};

namespace detail {

template <class T>
inline constexpr bool is_variant = false;
template <class... T>
inline constexpr bool is_variant<std::variant<T...>> = true;

template <class T>
inline constexpr bool is_call = false;
template <class Request, class Response>
inline constexpr bool is_call<Call<Request, Response>> = true;

template <class Message>
void mark_seen(Message& message) noexcept {
  if constexpr (is_variant<Message>) {
    if (!message.valueless_by_exception())
      std::visit([](auto& alternative) { mark_seen(alternative); }, message);
  } else if constexpr (is_call<Message>) {
    if (message.slot_ != nullptr) message.slot_->mark_seen();
  }
}

template <class Alternative, class Request>
struct CallIfExact {};
template <class Q, class R>
struct CallIfExact<Call<Q, R>, Q> {
  using Request = Q;
  using Response = R;
};

/// The Call that carries a `Request` to a mailbox of `Message`: that type itself, or one of its alternatives.
template <class Message, class Request>
struct CallFor {};
template <class Q, class R, class Argument>
struct CallFor<Call<Q, R>, Argument> : CallIfExact<Call<Q, R>, Q> {};
template <class... Alternatives, class Argument>
struct CallFor<std::variant<Alternatives...>, Argument> : CallIfExact<Alternatives, Argument>... {};

}  // namespace detail
}  // namespace mt
