#include <micro_thread/http/detail/http2/fields.h>

#include <micro_thread/http/detail/text.h>

namespace mt::detail::http2 {

bool is_connection_field(std::string_view name) noexcept {
  constexpr std::array<std::string_view, 6> names{"connection", "keep-alive",        "proxy-connection",
                                                  "te",         "transfer-encoding", "upgrade"};
  return std::ranges::any_of(names, [&](std::string_view one) { return http::equal_in_any_case(name, one); });
}

}  // namespace mt::detail::http2
