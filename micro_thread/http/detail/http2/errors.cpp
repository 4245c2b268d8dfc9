#include <micro_thread/http/detail/http2/errors.h>

#include <nghttp2/nghttp2.h>

namespace mt::detail::http2 {

const std::error_category& error_category() noexcept {
  struct Category final : std::error_category {
    const char* name() const noexcept override { return "HTTP/2"; }
    std::string message(int value) const override {
      return fmt::format("HTTP/2 {}", nghttp2_http2_strerror(static_cast<std::uint32_t>(value - 1)));
    }
    std::error_condition default_error_condition(int value) const noexcept override {
      const int code = value - 1;
      const bool is_orderly =
          code == NGHTTP2_NO_ERROR || code == NGHTTP2_CANCEL || code == NGHTTP2_REFUSED_STREAM;
      return is_orderly ? std::errc::connection_reset : std::errc::protocol_error;
    }
  };
  static const Category category;
  return category;
}

Error make_error(std::uint32_t code, const char* step) noexcept {
  // RFC 9113, section 7: an unknown code must not trigger any special behaviour.
  const int known = code <= NGHTTP2_HTTP_1_1_REQUIRED ? static_cast<int>(code) : NGHTTP2_INTERNAL_ERROR;
  return {std::error_code(known + 1, error_category()), step};
}

std::optional<std::uint32_t> code_in(const Error& error) noexcept {
  if (error.code().category() != error_category()) return std::nullopt;
  return static_cast<std::uint32_t>(error.code().value() - 1);
}

}  // namespace mt::detail::http2
