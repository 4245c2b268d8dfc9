#pragma once

#include <micro_thread/base/buffer.h>
#include <micro_thread/redis/detail/arguments.h>

#include <cstdint>

namespace mt::detail::redis {
struct CommandAccess;
}  // namespace mt::detail::redis

namespace mt::redis {

/// Text, a range of bytes or a number, each of which is one word of a command. Or a range, pair or tuple of
/// arguments, which gives its items in order, so a map gives keys and values in turn.
template <class T>
concept Argument = detail::redis::is_argument<std::remove_cvref_t<T>>();

/// A command's name and arguments, copied. Any bytes are safe in them: nothing is split or quoted.
class Command {
 public:
  /// A null `const char*` here or in `add` makes the call fail, unsent.
  template <detail::redis::Text Name, Argument... Args>
  Command(const Name& name, const Args&... args) {
    put(name);
    find_in_table();
    add(args...);
  }

  /// Appends more arguments.
  template <Argument... Args>
  Command& add(const Args&... args) {
    start_ = 0;
    (put(args), ...);
    write_count();
    return *this;
  }

  /// The command's name, as it was given.
  [[nodiscard]] std::string_view name() const noexcept { return (*this)[0]; }
  /// The number of its words, the name included.
  [[nodiscard]] std::size_t size() const noexcept { return bytes_.empty() ? 0 : count_; }
  /// Empty past the end. It walks the words before that one.
  [[nodiscard]] std::string_view operator[](std::size_t place) const noexcept;

 private:
  friend struct detail::redis::CommandAccess;

  template <class T>
  void put(const T& value) {
    using namespace detail::redis;
    if constexpr (Text<T> && std::is_bounded_array_v<T>) {
      const char* end = std::char_traits<char>::find(value, std::extent_v<T>, '\0');
      put_word({value, end != nullptr ? end : value + std::extent_v<T>});
    } else if constexpr (Text<T> && std::is_pointer_v<T>) {
      has_null_ = has_null_ || value == nullptr;
      put_word(value != nullptr ? value : "");
    } else if constexpr (Text<T>) {
      put_word(value);
    } else if constexpr (Bytes<T>) {
      put_word({reinterpret_cast<const char*>(std::ranges::data(value)), std::ranges::size(value)});
    } else if constexpr (Integer<T>) {
      put_number(std::conditional_t<std::is_signed_v<T>, long long, unsigned long long>{value});
    } else if constexpr (std::floating_point<T>) {
      put_number(value);
    } else if constexpr (std::ranges::input_range<const T>) {
      for (const auto& item : value) put(item);
    } else if constexpr (std::ranges::input_range<T>) {
      for (T view = value; const auto& item : view) put(item);  // A filter cannot be walked as const.
    } else {
      std::apply([this](const auto&... items) { (this->put(items), ...); }, value);
    }
  }
  void put_word(std::string_view word);
  void put_number(long long number);
  void put_number(unsigned long long number);
  void put_number(double number);
  void put_number(float number);
  void find_in_table() noexcept;
  void write_count() noexcept;

  Buffer bytes_;  // Room for the count, and then the words as they are sent.
  std::size_t count_ = 0;
  std::uint16_t row_ = 0;   // In the command table.
  std::uint8_t start_ = 0;  // Of the count. It stays 0 if an `add` throws.
  bool has_null_ = false;
};

/// The keys of a script or a WATCH, copied: `{"a", "b"}`, or any range of text.
class Keys {
 public:
  Keys() = default;
  template <detail::redis::Text... Key>
    requires(sizeof...(Key) > 0)
  Keys(const Key&... keys) {
    words_.add(keys...);
  }
  template <std::ranges::input_range Range>
    requires detail::redis::Text<std::ranges::range_value_t<Range>>
  Keys(const Range& keys) {
    words_.add(keys);
  }

  /// The number of keys.
  [[nodiscard]] std::size_t size() const noexcept { return words_.size() - 1; }
  /// Empty past the end.
  [[nodiscard]] std::string_view operator[](std::size_t place) const noexcept { return words_[place + 1]; }

 private:
  friend struct detail::redis::CommandAccess;

  Command words_{""};
};

}  // namespace mt::redis
