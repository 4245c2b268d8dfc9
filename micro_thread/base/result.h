#pragma once

#include <micro_thread/base/error.h>

#include <functional>
#include <stdexcept>
#include <tl/expected.hpp>
#include <type_traits>

namespace mt {

/// What `Result::value()` throws. Its `what()` is the error's message.
class BadResult : public std::runtime_error {
 public:
  explicit BadResult(const Error& error) : std::runtime_error(error.message()), error_(error) {}
  /// The failure.
  [[nodiscard]] const Error& error() const noexcept { return error_; }

 private:
  Error error_;
};

/// A value or an Error, in the shape of `std::expected`. A function that returns one may return either.
template <class T>
class Result : public tl::expected<std::remove_const_t<T>, Error> {
  using Base = tl::expected<std::remove_const_t<T>, Error>;  // It cannot copy a const value beside an Error.

 public:
  /// The type of the value.
  using value_type = T;

  using Base::Base;
  // Not defaulted: `return {};` would then clear the Error's bytes too, which shows in every fast path.
  Result()  // NOLINT(modernize-use-equals-default)
    requires(std::is_void_v<T> || std::is_default_constructible_v<T>)
  {}
  Result(Base&& other) noexcept(std::is_nothrow_move_constructible_v<Base>) : Base(std::move(other)) {}
  Result(const Error& error) noexcept : Base(tl::unexpect, error) {}

  /// The value, or else it throws BadResult. On a `Result<void>`, this turns a failure into an exception.
  decltype(auto) value() & { return checked(*this); }
  decltype(auto) value() const& { return checked(*this); }  // NOLINT(modernize-use-nodiscard): it may be void
  /// By value, so that `for (auto& item : call().value())` does not dangle.
  T value() && { return checked(std::move(*this)); }

  /// A Result of what `function` makes of the value, or of the same Error.
  template <class F>
  auto map(F&& function) const& {
    return rewrapped(Base::map(std::forward<F>(function)));
  }
  template <class F>
  auto map(F&& function) && {
    return rewrapped(std::move(*this).Base::map(std::forward<F>(function)));
  }

  /// The same value, or the Error that `function` makes of this one.
  template <class F>
  Result map_error(F&& function) const& {
    return Base::map_error(std::forward<F>(function));
  }
  template <class F>
  Result map_error(F&& function) && {
    return std::move(*this).Base::map_error(std::forward<F>(function));
  }

  /// Replaces the value or the Error. The base's would assign to a destroyed Error if `T`'s constructor
  /// threw.
  template <class... Args>
  void emplace(Args&&... args) {
    replace(std::forward<Args>(args)...);
  }
  template <class Item, class... Args>
  void emplace(std::initializer_list<Item> items, Args&&... args) {
    replace(items, std::forward<Args>(args)...);
  }

  /// Whether it failed with `code`, which is an Errc, a `std::errc` or a protocol's `Code`.
  template <class Code>
  [[nodiscard]] bool failed_with(Code code) const noexcept {
    return !this->has_value() && this->error() == code;
  }

 private:
  template <class... Args>
  void replace(Args&&... args) {
    if constexpr (std::is_void_v<T> || std::is_nothrow_move_constructible_v<T> ||
                  std::is_copy_constructible_v<T>) {
      *this = Result(tl::in_place, std::forward<Args>(args)...);
    } else {
      Base::emplace(std::forward<Args>(args)...);
    }
  }

  template <class U>
  static Result<U> rewrapped(tl::expected<U, Error>&& plain) {
    return std::move(plain);
  }

  template <class Self>
  static decltype(auto) checked(Self&& self) {
    if (!self.has_value()) throw BadResult(self.error());
    if constexpr (!std::is_void_v<T>) return *std::forward<Self>(self);
  }
};

namespace detail {

template <class T>
struct AsResult {
  using Type = Result<T>;
};
template <class T>
struct AsResult<Result<T>> {
  using Type = Result<T>;
};

template <class T>
struct AsResult<tl::expected<T, Error>> : AsResult<Result<T>> {};  // What the base's `transform` gives.

}  // namespace detail

/// What calling `F` gives, as a Result: a function that already returns one is not wrapped twice.
template <class F, class... Args>
using ResultOf = typename detail::AsResult<std::remove_cvref_t<std::invoke_result_t<F, Args...>>>::Type;

namespace detail {

template <class F, class... Args>
ResultOf<F, Args...> invoke_as_result(F&& function, Args&&... args) {
  if constexpr (std::is_void_v<std::invoke_result_t<F, Args...>>) {
    std::invoke(std::forward<F>(function), std::forward<Args>(args)...);
    return {};
  } else {
    return std::invoke(std::forward<F>(function), std::forward<Args>(args)...);
  }
}

}  // namespace detail
}  // namespace mt

/// Lets `and_then` and `or_else` take functions that return a Result.
template <class T>
struct tl::detail::is_expected_impl<mt::Result<T>> : std::true_type {};
