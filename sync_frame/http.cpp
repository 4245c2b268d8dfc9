#include <sync_frame/http.h>

#include <sync_frame/internal/http/text.h>

#include <algorithm>

namespace mt {

using detail::frame::cut;

std::string_view HttpRequest::path() const noexcept {
  std::string_view rest = target;
  rest = cut(rest, '?');
  const std::size_t scheme_end = rest.starts_with('/') ? std::string_view::npos : rest.find("://");
  if (scheme_end == std::string_view::npos) return rest;
  const std::size_t start = rest.find('/', scheme_end + 3);  // Proxies send the whole URL.
  return start == std::string_view::npos ? "/" : rest.substr(start);
}

std::optional<std::string_view> HttpRequest::header(std::string_view name) const noexcept {
  for (const auto& [its_name, value] : headers) {
    if (detail::frame::equal_in_any_case(its_name, name)) return value;
  }
  return std::nullopt;
}

std::optional<std::string> HttpRequest::query(std::string_view name) const {
  const auto decode = [](std::string_view part) {
    std::string text(part);
    std::ranges::replace(text, '+', ' ');
    return detail::frame::percent_decode(text).value_or(text);  // Browsers send a stray % as it is.
  };
  std::string_view rest = target;
  for (cut(rest, '?'); !rest.empty();) {
    std::string_view parameter = cut(rest, '&');
    if (decode(cut(parameter, '=')) == name) return decode(parameter);
  }
  return std::nullopt;
}

const std::string& HttpRequest::param(std::string_view name) const {
  const auto found = std::ranges::find(params, name, &HttpFields::value_type::first);
  if (found == params.end()) throw std::out_of_range(fmt::format("the route has no {{{}}}", name));
  return found->second;
}

}  // namespace mt
