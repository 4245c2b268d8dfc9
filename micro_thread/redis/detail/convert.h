#pragma once

// `Reply::as`.

#include <micro_thread/redis/detail/arguments.h>
#include <micro_thread/redis/reply.h>  // NOLINT(misc-header-include-cycle): it ends with this one

#include <optional>
#include <utility>

namespace mt::detail::redis {

using mt::redis::Reply;

struct ReplyAccess {
  static Reply::Kind& kind(Reply& reply) noexcept { return reply.kind_; }
  static std::int64_t& integer(Reply& reply) noexcept { return reply.integer_; }
  static Buffer& text(Reply& reply) noexcept { return reply.text_; }
  static std::vector<Reply>& items(Reply& reply) noexcept { return reply.items_; }
};

enum class Expected : std::uint8_t { text, integer, number, boolean, array };

/// If `reply` is an error, that is the Error.
[[nodiscard]] Error mismatch(Expected expected, const Reply& reply) noexcept;
[[nodiscard]] Error mismatch(const char* reason) noexcept;

[[nodiscard]] Result<void> check_for_errors(const Reply& reply);
[[nodiscard]] Result<void> convert(const Reply& reply, std::string& into);
[[nodiscard]] Result<void> convert(const Reply& reply, Buffer& into);
[[nodiscard]] Result<void> convert(const Reply& reply, long long& into);
[[nodiscard]] Result<void> convert(const Reply& reply, unsigned long long& into);
[[nodiscard]] Result<void> convert(const Reply& reply, double& into);
[[nodiscard]] Result<void> convert(const Reply& reply, float& into);
[[nodiscard]] Result<void> convert(const Reply& reply, bool& into);
[[nodiscard]] Result<void> convert(const Reply& reply, Reply& into);

template <class T>
constexpr bool is_optional = false;
template <class T>
constexpr bool is_optional<std::optional<T>> = true;

template <class T>
struct ItemOf {
  using Type = std::ranges::range_value_t<T>;
};
template <class T>
  requires requires { typename T::mapped_type; }
struct ItemOf<T> {
  using Type = std::pair<typename T::key_type, typename T::mapped_type>;
};

template <class T>
Result<void> convert(const Reply& reply, T& into);

template <class T>
Result<void> convert_fields(std::span<const Reply> items, T& into) {
  if (items.size() != std::tuple_size_v<T>)
    return mismatch("expected an array as long as the tuple, but the reply has another length");
  Result<void> outcome;
  std::size_t place = 0;
  std::apply([&](auto&... fields) { (void)((outcome = redis::convert(items[place++], fields)) && ...); },
             into);
  return outcome;
}

/// Tuples come as arrays of their own, or flat, as the pairs of HGETALL do.
template <class T>
Result<void> convert_items(std::span<const Reply> items, T& into) {
  using Item = typename ItemOf<T>::Type;
  const bool may_be_flat = !items.empty() && items.front().kind() != Reply::Kind::array;
  while (!items.empty()) {
    Item item{};
    std::size_t used = 1;
    Result<void> converted;
    if constexpr (TupleLike<Item>) {
      if (may_be_flat) used = std::min(std::max<std::size_t>(std::tuple_size_v<Item>, 1), items.size());
      converted = may_be_flat ? convert_fields(items.first(used), item) : redis::convert(items.front(), item);
    } else {
      converted = redis::convert(items.front(), item);
    }
    if (!converted) return converted;
    into.insert(into.end(), std::move(item));
    items = items.subspan(used);
  }
  return {};
}

template <class T>
Result<void> convert(const Reply& reply, T& into) {
  if constexpr (Integer<T>) {
    std::conditional_t<std::is_signed_v<T>, long long, unsigned long long> wide = 0;
    if (auto converted = redis::convert(reply, wide); !converted) return converted;
    if (!std::in_range<T>(wide))
      return mismatch("expected an integer in the type's range, but it is outside");
    into = static_cast<T>(wide);
    return {};
  } else if constexpr (is_optional<T>) {
    return reply.is_nil() ? Result<void>() : redis::convert(reply, into.emplace());
  } else {
    static_assert(TupleLike<T> || std::ranges::range<T>,
                  "a reply converts to std::string, Buffer, a number, bool or Reply, or to an optional, "
                  "container or tuple of those");
    if (reply.kind() != Reply::Kind::array) return mismatch(Expected::array, reply);
    if constexpr (TupleLike<T>) {
      return convert_fields(reply.items(), into);
    } else {
      return convert_items(reply.items(), into);
    }
  }
}

/// A call's outcome, as the type that its caller asked for.
template <class T>
Result<T> typed(Result<Reply>&& outcome) {
  if (!outcome) return outcome.error();
  return std::move(*outcome).template as<T>();
}

}  // namespace mt::detail::redis

template <class T>
mt::Result<T> mt::redis::Reply::as() const& {
  if constexpr (std::is_void_v<T>) {
    return detail::redis::check_for_errors(*this);
  } else {
    T value{};
    if (auto converted = detail::redis::convert(*this, value); !converted) return converted.error();
    return Result<T>(tl::in_place, std::move(value));
  }
}

template <class T>
mt::Result<T> mt::redis::Reply::as() && {
  if constexpr (std::same_as<T, Reply>) {
    return std::move(*this);
  } else {
    if constexpr (detail::redis::OneOf<T, Buffer, std::optional<Buffer>>) {
      if (kind_ == Kind::text) return Result<T>(tl::in_place, std::move(text_));
    }
    return std::as_const(*this).template as<T>();
  }
}
