#pragma once

// The functions that an App is given. Every worker calls the one object, at once in threads mode.

#include <micro_thread/base/buffer.h>
#include <micro_thread/base/result.h>

#include <functional>

namespace mt {

/// A function that all workers share, such as `SharedFunction<void()>`.
template <class Signature>
class SharedFunction;

/// Like `std::function`, but a function that changes its own state, such as a `mutable` lambda, does not
/// compile: the workers would race on it.
template <class Value, class... Args>
class SharedFunction<Value(Args...)> {
 public:
  template <class F>
    requires std::is_invocable_r_v<Value, F&, Args...>
  SharedFunction(F function) : function_(std::move(function)) {
    static_assert(std::is_invocable_v<const F&, Args...>,
                  "All workers share this function, so it may not be mutable: use App::per_worker for state");
  }

  /// False if it was made of an empty `std::function` or a null pointer.
  explicit operator bool() const noexcept { return static_cast<bool>(function_); }
  Value operator()(Args... args) const { return function_(std::forward<Args>(args)...); }

 private:
  std::function<Value(Args...)> function_;
};

/// Wraps a function of `Argument` that gives a reply: a Buffer, a string, a Result of one, or nothing. The
/// bytes are sent as they are, and empty ones are no reply. Like a SharedFunction, it may not be mutable.
template <class Argument>
class ReplyFunction {
 public:
  template <std::invocable<Argument> F>
  ReplyFunction(F function) {
    constexpr bool is_constant = std::is_invocable_v<const F&, Argument>;
    static_assert(is_constant,
                  "All workers share this function, so it may not be mutable: use App::per_worker for state");
    if constexpr (is_constant) {
      function_ = [function = std::move(function)](Argument argument) -> Result<Buffer> {
        auto outcome = detail::invoke_as_result(function, argument);
        using Value = typename decltype(outcome)::value_type;
        if (!outcome) return outcome.error();
        if constexpr (std::is_void_v<Value>) {
          return Buffer();
        } else {
          return Buffer(std::move(*outcome));
        }
      };
    }
  }

  Result<Buffer> operator()(Argument argument) const { return function_(argument); }

 private:
  std::function<Result<Buffer>(Argument)> function_;
};

}  // namespace mt
