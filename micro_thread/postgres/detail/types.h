#pragma once

// Which C++ types stand for SQL values.

#include <chrono>
#include <concepts>
#include <cstddef>
#include <optional>
#include <ranges>
#include <string_view>

namespace mt::detail::postgres {

template <class T, class... Others>
concept OneOf = (std::same_as<T, Others> || ...);

template <class T>
concept Null = OneOf<T, std::nullopt_t, std::nullptr_t>;

template <class T>
concept Text = !Null<T> && std::convertible_to<const T&, std::string_view>;

template <class T>
concept Bytes = std::ranges::contiguous_range<const T> &&
                OneOf<std::ranges::range_value_t<const T>, unsigned char, std::byte>;

template <class T>
concept Integer = std::integral<T> && sizeof(T) <= sizeof(long long) &&
                  !OneOf<T, bool, char, wchar_t, char8_t, char16_t, char32_t>;

template <Integer T>
using Widest = std::conditional_t<std::is_signed_v<T>, long long, unsigned long long>;

template <class T>
concept Time = std::same_as<T, std::chrono::sys_time<typename T::duration>>;

using Microseconds = std::chrono::sys_time<std::chrono::microseconds>;

template <class T>
constexpr bool is_optional = false;
template <class T>
constexpr bool is_optional<std::optional<T>> = true;

template <class T>
consteval bool is_scalar() {
  if constexpr (is_optional<T>) {
    return is_scalar<typename T::value_type>();
  } else {
    return Null<T> || Text<T> || Bytes<T> || Integer<T> || OneOf<T, bool, float, double> || Time<T>;
  }
}

template <class T>
consteval bool is_parameter() {
  if constexpr (is_scalar<T>()) {
    return true;
  } else if constexpr (is_optional<T>) {
    return is_parameter<typename T::value_type>();
  } else if constexpr (std::ranges::input_range<const T>) {
    return is_scalar<std::ranges::range_value_t<const T>>();
  } else {
    return false;
  }
}

}  // namespace mt::detail::postgres
