#include <micro_thread/redis/reply.h>

#include <micro_thread/redis/internal/error_reply.h>

#include <array>
#include <charconv>

namespace mt::detail::redis {
namespace {

using Kind = Reply::Kind;

constexpr const char* convert_step = "convert the reply";

bool is_text(const Reply& reply) noexcept {
  return reply.kind() == Kind::text || reply.kind() == Kind::status;
}

template <class Number>
Result<void> convert_number(const Reply& reply, Expected expected, Number& into) {
  constexpr const char* out_of_range = "expected a number in the type's range, but it is outside";
  if (reply.kind() == Kind::integer) {
    if (std::is_unsigned_v<Number> && reply.integer() < 0) return mismatch(out_of_range);
    into = static_cast<Number>(reply.integer());
    return {};
  }
  const std::string_view text = reply.text();
  const auto [end, flaw] = std::from_chars(text.data(), text.data() + text.size(), into);
  if (!is_text(reply) || flaw == std::errc::invalid_argument || end != text.data() + text.size())
    return mismatch(expected, reply);
  if (flaw != std::errc()) return mismatch(out_of_range);
  return {};
}

}  // namespace

Error mismatch(const char* reason) noexcept {
  return Error(Code::unexpected_reply, convert_step).with_reason(reason).with_sent();
}

Error mismatch(Expected expected, const Reply& reply) noexcept {
  struct Reasons {
    const char* integer;
    const char* text;
    const char* array;
  };
  static constexpr std::array<Reasons, 5> reasons{{
      {"expected text, but it is an integer", nullptr, "expected text, but it is an array"},
      {nullptr, "expected an integer, but it is other text", "expected an integer, but it is an array"},
      {nullptr, "expected a number, but it is other text", "expected a number, but it is an array"},
      {"expected 0 or 1, but it is another integer", "expected 0, 1 or OK, but it is other text",
       "expected 0, 1 or OK, but it is an array"},
      {"expected an array, but it is an integer", "expected an array, but it is text", nullptr},
  }};  // In the order of Expected.
  if (reply.kind() == Kind::error) return error_of(reply.text()).with_sent();
  if (reply.is_nil())
    return Error(Code::nil, convert_step).with_reason("ask for a std::optional to allow that").with_sent();
  const Reasons& row = reasons[static_cast<std::size_t>(expected)];
  return mismatch(reply.kind() == Kind::integer ? row.integer : is_text(reply) ? row.text : row.array);
}

Result<void> check_for_errors(const Reply& reply) {
  if (reply.kind() == Kind::error) return error_of(reply.text()).with_sent();
  for (const Reply& item : reply.items()) {
    if (auto checked = check_for_errors(item); !checked) return checked;
  }
  return {};
}

Result<void> convert(const Reply& reply, std::string& into) {
  if (!is_text(reply)) return mismatch(Expected::text, reply);
  into = reply.text();
  return {};
}

Result<void> convert(const Reply& reply, Buffer& into) {
  if (!is_text(reply)) return mismatch(Expected::text, reply);
  into = Buffer(reply.text());
  return {};
}

Result<void> convert(const Reply& reply, long long& into) {
  return convert_number(reply, Expected::integer, into);
}
Result<void> convert(const Reply& reply, unsigned long long& into) {
  return convert_number(reply, Expected::integer, into);
}
Result<void> convert(const Reply& reply, double& into) {
  return convert_number(reply, Expected::number, into);
}
Result<void> convert(const Reply& reply, float& into) {
  return convert_number(reply, Expected::number, into);
}

// SET with NX answers OK or nil, and a script's false is nil too.
Result<void> convert(const Reply& reply, bool& into) {
  const bool is_integer = reply.kind() == Kind::integer;
  const std::string_view text = is_text(reply) ? reply.text() : "";
  into = reply.integer() == 1 || text == "1" || (reply.kind() == Kind::status && text == "OK");
  if (into || reply.is_nil() || text == "0" || (is_integer && reply.integer() == 0)) return {};
  return mismatch(Expected::boolean, reply);
}

Result<void> convert(const Reply& reply, Reply& into) {
  into = reply;
  return {};
}

}  // namespace mt::detail::redis
