#pragma once

// Which C++ types may be a command's arguments.

#include <concepts>
#include <cstddef>
#include <ranges>
#include <string_view>
#include <tuple>

namespace mt::detail::redis {

template <class T, class... Others>
concept OneOf = (std::same_as<T, Others> || ...);

template <class T>
concept Text = std::convertible_to<const T&, std::string_view> && !std::is_null_pointer_v<T>;

template <class T>
concept Bytes = std::ranges::contiguous_range<const T> &&
                OneOf<std::ranges::range_value_t<const T>, char, unsigned char, std::byte>;

/// Not `bool` or a character, for which both a number and a word would be a fair guess.
template <class T>
concept Integer = std::integral<T> && sizeof(T) <= sizeof(long long) &&
                  !OneOf<T, bool, char, wchar_t, char8_t, char16_t, char32_t>;

template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };

template <class T>
consteval bool is_argument() {
  if constexpr (Text<T> || Bytes<T> || Integer<T> || OneOf<T, float, double>) {
    return true;
  } else if constexpr (std::ranges::input_range<T>) {
    using Item = std::remove_cv_t<std::ranges::range_value_t<T>>;
    if constexpr (std::same_as<Item, T>) {  // A file system's path is made of paths.
      return false;
    } else {
      return is_argument<Item>();
    }
  } else if constexpr (TupleLike<T>) {
    return []<std::size_t... Place>(std::index_sequence<Place...>) {
      return (is_argument<std::remove_cvref_t<std::tuple_element_t<Place, T>>>() && ...);
    }(std::make_index_sequence<std::tuple_size_v<T>>());
  } else {
    return false;
  }
}

}  // namespace mt::detail::redis
