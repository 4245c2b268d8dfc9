#pragma once

#include <micro_thread/base/buffer.h>
#include <micro_thread/postgres/detail/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace mt::detail::postgres {
class Parameters;
}  // namespace mt::detail::postgres

namespace mt::postgres {

/// Text, a number, `bool`, a range of `std::byte` or `unsigned char` (bytea), a time of the system's clock,
/// `std::nullopt`, or an optional of one of those. Any other range of those is an array.
template <class T>
concept Parameter = detail::postgres::is_parameter<std::remove_cvref_t<T>>();

/// One SQL statement, and the values of its `$1`, `$2` and so on, all copied. The values travel apart from
/// the statement, so none of them can change it.
class Query {
 public:
  template <Parameter... Args>
  Query(std::string_view sql, const Args&... args) : text_(sql) {
    end_text();
    add(args...);
  }

  /// Appends more values.
  template <Parameter... Args>
  Query& add(const Args&... args) {
    (put(args), ...);
    return *this;
  }

  /// The statement.
  [[nodiscard]] std::string_view sql() const noexcept { return text_.view().substr(0, sql_size_); }

 private:
  friend class detail::postgres::Parameters;

  /// `integers` and `texts` are arrays, as is `others`.
  enum class Form : std::uint8_t { null, text, bytes, boolean, integer, real, time, integers, texts, others };
  struct Value {
    std::size_t start;
    std::size_t size;
    Form form;
  };

  template <class T>
  void put(const T& value) {
    if constexpr (detail::postgres::is_optional<T>) {
      value ? put(*value) : put(std::nullopt);
    } else {
      const std::size_t start = text_.size();
      end_value(start, write(value, false));
    }
  }

  template <class T>
  Form write(const T& value, bool in_array) {
    using namespace detail::postgres;
    if constexpr (Null<T>) {
      return Form::null;
    } else if constexpr (is_optional<T>) {
      return value ? write(*value, in_array) : Form::null;
    } else if constexpr (Text<T>) {
      if constexpr (std::is_pointer_v<T>) {
        if (value == nullptr) return Form::null;
      }
      write_text(value, in_array);
      return Form::text;
    } else if constexpr (Bytes<T>) {
      write_bytes({reinterpret_cast<const char*>(std::ranges::data(value)), std::ranges::size(value)},
                  in_array);
      return Form::bytes;
    } else if constexpr (std::same_as<T, bool>) {
      text_.append(value ? "true" : "false");
      return Form::boolean;
    } else if constexpr (Integer<T>) {
      write_number(Widest<T>{value});
      return Form::integer;
    } else if constexpr (std::floating_point<T>) {
      write_number(value);
      return Form::real;
    } else if constexpr (Time<T>) {
      write_time(std::chrono::floor<std::chrono::microseconds>(value));
      return Form::time;
    } else {
      return write_array(value);
    }
  }

  template <class T>
  Form write_array(const T& items) {
    const char* before = "{";
    Form form = Form::null;
    for (const std::ranges::range_value_t<const T>& item : items) {
      text_.append(std::exchange(before, ","));
      const Form own = write(item, true);
      own == Form::null ? text_.append("NULL") : void(form = own);
    }
    text_.append(*before == '{' ? "{}" : "}");
    return form == Form::integer ? Form::integers : form == Form::text ? Form::texts : Form::others;
  }

  void write_text(std::string_view text, bool in_array);
  void write_bytes(std::string_view bytes, bool in_array);
  void write_number(long long number);
  void write_number(unsigned long long number);
  void write_number(double number);
  void write_number(float number);
  void write_time(detail::postgres::Microseconds time);
  void end_text();
  void end_value(std::size_t start, Form form);

  Buffer text_;  // The statement and each value, with a NUL after each.
  std::size_t sql_size_ = text_.size();
  std::vector<Value> values_;
};

}  // namespace mt::postgres
