#include <micro_thread/http/message.h>

#include <micro_thread/http/detail/text.h>

namespace mt::http {

std::optional<std::string_view> ResponseHead::header(std::string_view name) const noexcept {
  return detail::http::find_field(headers, name);
}

}  // namespace mt::http
