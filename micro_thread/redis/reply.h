#pragma once

#include <micro_thread/base/buffer.h>
#include <micro_thread/redis/error.h>

#include <span>
#include <vector>

namespace mt::detail::redis {
struct ReplyAccess;
}  // namespace mt::detail::redis

namespace mt::redis {

/// What a command gave. It owns its bytes, and may go to any thread.
class Reply {
 public:
  /// The kinds of reply.
  enum class Kind : std::uint8_t {
    nil,      ///< No value.
    integer,  ///< A 64-bit number.
    text,     ///< Any bytes.
    status,   ///< Such as OK.
    array,    ///< A list of replies.
    error,    ///< Only inside an array, as from a transaction. An error that is the whole reply is an Error.
  };

  /// Which kind it is.
  [[nodiscard]] Kind kind() const noexcept { return kind_; }
  /// Whether it is nil.
  [[nodiscard]] bool is_nil() const noexcept { return kind_ == Kind::nil; }
  /// Its number; 0 unless it is an integer.
  [[nodiscard]] std::int64_t integer() const noexcept { return integer_; }
  /// Its bytes; empty unless it is text, a status or an error.
  [[nodiscard]] std::string_view text() const noexcept { return text_; }
  /// Its items; empty unless it is an array.
  [[nodiscard]] std::span<const Reply> items() const noexcept { return items_; }

  /// Converts it. `T` is `std::string`, `Buffer`, an integer, `double`, `float`, `bool`, `Reply` or `void`;
  /// or an optional, vector, set, map, pair or tuple of those. If it does not fit, the Error says what was
  /// expected and what came.
  template <class T>
  [[nodiscard]] Result<T> as() const&;
  template <class T>
  [[nodiscard]] Result<T> as() &&;

  bool operator==(const Reply& other) const noexcept;

 private:
  friend struct detail::redis::ReplyAccess;

  Kind kind_ = Kind::nil;
  std::int64_t integer_ = 0;
  Buffer text_;
  std::vector<Reply> items_;
};

/// For logs and tests, such as `["a", 1, nil]`.
[[nodiscard]] std::string to_string(const Reply& reply);
std::ostream& operator<<(std::ostream& out, const Reply& reply);

}  // namespace mt::redis

template <>
struct fmt::formatter<mt::redis::Reply> : fmt::formatter<std::string_view> {
  auto format(const mt::redis::Reply& reply, fmt::format_context& context) const {
    return fmt::formatter<std::string_view>::format(mt::redis::to_string(reply), context);
  }
};

#include <micro_thread/redis/detail/convert.h>
