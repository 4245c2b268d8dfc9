#pragma once

// From a value in the server's text form to a C++ type.

#include <micro_thread/postgres/detail/types.h>
#include <micro_thread/postgres/error.h>

#include <string>
#include <utility>
#include <vector>

namespace mt::detail::postgres {

struct Field {
  std::optional<std::string_view> text;  ///< None for NULL.
  unsigned type;                         ///< Its OID.
};

/// Why a value cannot be converted. It has no reason if it can.
struct Misfit {
  const char* reason = nullptr;
  mt::postgres::Code code = mt::postgres::Code::mismatch;

  explicit operator bool() const noexcept { return reason != nullptr; }
};

inline constexpr Misfit out_of_range{"it is outside the range of the C++ type"};

[[nodiscard]] Misfit parse(std::string_view text, unsigned type, std::string& into);
[[nodiscard]] Misfit parse(std::string_view text, unsigned type, bool& into) noexcept;
[[nodiscard]] Misfit parse(std::string_view text, unsigned type, long long& into) noexcept;
[[nodiscard]] Misfit parse(std::string_view text, unsigned type, unsigned long long& into) noexcept;
[[nodiscard]] Misfit parse(std::string_view text, unsigned type, double& into) noexcept;
[[nodiscard]] Misfit parse(std::string_view text, unsigned type, float& into) noexcept;
[[nodiscard]] Misfit parse(std::string_view text, unsigned type, Microseconds& into) noexcept;
[[nodiscard]] Misfit parse_bytes(std::string_view text, unsigned type, std::string& into);

struct Array {
  std::vector<std::optional<std::string>> items;
  unsigned item_type = 0;
};
[[nodiscard]] Misfit parse(std::string_view text, unsigned type, Array& into);

template <class T>
Misfit convert(const Field& field, T& into);

template <class T>
Misfit convert_array(std::string_view text, unsigned type, std::vector<T>& into) {
  Array array;
  if (const Misfit misfit = parse(text, type, array)) return misfit;
  for (const std::optional<std::string>& item_text : array.items) {
    T item{};
    if (const Misfit misfit = postgres::convert({item_text, array.item_type}, item)) return misfit;
    into.push_back(std::move(item));
  }
  return {};
}

template <class T>
Misfit convert_value(std::string_view text, unsigned type, T& into) {
  if constexpr (OneOf<T, std::string, bool, float, double>) {
    return parse(text, type, into);
  } else if constexpr (Integer<T>) {
    Widest<T> wide = 0;
    if (const Misfit misfit = parse(text, type, wide)) return misfit;
    into = static_cast<T>(wide);
    return std::in_range<T>(wide) ? Misfit() : out_of_range;
  } else if constexpr (Time<T>) {
    Microseconds time;
    if (const Misfit misfit = parse(text, type, time)) return misfit;
    using Seconds = std::chrono::duration<double>;
    if (std::chrono::abs(Seconds(time.time_since_epoch())) >= Seconds(T::duration::max()))
      return out_of_range;
    into = std::chrono::floor<typename T::duration>(time);
    return {};
  } else if constexpr (OneOf<T, std::vector<std::byte>, std::vector<unsigned char>>) {
    std::string bytes;
    const Misfit misfit = parse_bytes(text, type, bytes);
    const auto* first = reinterpret_cast<const typename T::value_type*>(bytes.data());
    into.assign(first, first + bytes.size());
    return misfit;
  } else {
    static_assert(
        requires { postgres::convert_array(text, type, into); },
        "a value converts to std::string, a number, bool, a sys_time or std::vector<std::byte>, or to an "
        "optional or a vector of those");
    return postgres::convert_array(text, type, into);
  }
}

template <class T>
Misfit convert(const Field& field, T& into) {
  if constexpr (is_optional<T>) {
    return field.text ? postgres::convert(field, into.emplace()) : Misfit();
  } else {
    if (!field.text) return {"ask for a std::optional to allow that", mt::postgres::Code::null};
    return postgres::convert_value(*field.text, field.type, into);
  }
}

}  // namespace mt::detail::postgres
