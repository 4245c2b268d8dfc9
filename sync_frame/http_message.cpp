#include <sync_frame/http_message.h>

#include <sync_frame/internal/http/form.h>
#include <sync_frame/internal/http/status.h>

namespace mt {

using detail::http::cut;
using detail::http::trim;

namespace {

std::string_view query_of(std::string_view target) noexcept {
  cut(target, '?');
  return target;
}

void check_cookie_part(const char* part, std::string_view text, std::string_view forbidden) {
  const auto is_allowed = [&](char letter) {
    return letter >= ' ' && letter <= '~' && forbidden.find(letter) == std::string_view::npos;
  };
  if (!std::ranges::all_of(text, is_allowed))
    throw std::invalid_argument(
        fmt::format("a cookie's {} has a character that it may not: encode it", part));
}

}  // namespace

std::optional<std::string_view> http::Form::get(std::string_view name) const noexcept {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found != fields.end() ? std::optional<std::string_view>(found->value) : std::nullopt;
}

Error http::error(int status, std::string_view message) noexcept {
  return Error(std::error_code(status, detail::frame::status_category()), "answer")
      .with_peer_message(message);
}

std::string_view HttpRequest::path() const noexcept {
  std::string_view rest = target;
  rest = cut(rest, '?');
  const std::size_t scheme_end = rest.starts_with('/') ? std::string_view::npos : rest.find("://");
  if (scheme_end == std::string_view::npos) return rest;
  const std::size_t start = rest.find('/', scheme_end + 3);  // Proxies send the whole URL.
  return start == std::string_view::npos ? "/" : rest.substr(start);
}

std::optional<std::string_view> HttpRequest::header(std::string_view name) const noexcept {
  return detail::http::find_field(headers, name);
}

std::optional<std::string> HttpRequest::query(std::string_view name) const {
  std::string_view rest = query_of(target);
  return detail::frame::next_value_named(rest, name);
}

std::vector<std::string> HttpRequest::query_all(std::string_view name) const {
  std::vector<std::string> values;
  std::string_view rest = query_of(target);
  while (std::optional<std::string> value = detail::frame::next_value_named(rest, name))
    values.push_back(std::move(*value));
  return values;
}

const std::string& HttpRequest::param(std::string_view name) const {
  const auto found = std::ranges::find(params, name, &HttpFields::value_type::first);
  if (found == params.end()) throw std::out_of_range(fmt::format("the route has no {{{}}}", name));
  return found->second;
}

std::optional<std::string_view> HttpRequest::cookie(std::string_view name) const noexcept {
  for (const auto& [header_name, list] : headers) {
    if (!detail::http::equal_in_any_case(header_name, "Cookie")) continue;
    for (std::string_view rest = list; !rest.empty();) {
      std::string_view value = cut(rest, ';');
      if (trim(cut(value, '=')) != name) continue;
      value = trim(value);
      const bool is_quoted = value.size() >= 2 && value.starts_with('"') && value.ends_with('"');
      return is_quoted ? value.substr(1, value.size() - 2) : value;
    }
  }
  return std::nullopt;
}

Result<http::Form> HttpRequest::form() const {
  return detail::frame::parse_form(header("Content-Type").value_or(""), body);
}

void HttpResponse::set_cookie(const http::Cookie& cookie) {
  if (!detail::http::is_token(cookie.name))
    throw std::invalid_argument(fmt::format("{:?} is no name for a cookie", cookie.name));
  check_cookie_part("value", cookie.value, " \",;\\");
  check_cookie_part("path", cookie.path, ";");
  check_cookie_part("domain", cookie.domain, " ;");
  if (cookie.same_site == http::Cookie::SameSite::none && !cookie.secure)
    throw std::invalid_argument("browsers drop a cookie with SameSite=None unless it is secure");
  std::string text = fmt::format("{}={}", cookie.name, cookie.value);
  if (cookie.max_age) text += fmt::format("; Max-Age={}", std::max<std::int64_t>(cookie.max_age->count(), 0));
  if (!cookie.path.empty()) text += "; Path=" + cookie.path;
  if (!cookie.domain.empty()) text += "; Domain=" + cookie.domain;
  if (cookie.secure) text += "; Secure";
  if (cookie.http_only) text += "; HttpOnly";
  text += "; SameSite=";
  text += std::array{"Lax", "Strict", "None"}.at(static_cast<std::size_t>(cookie.same_site));
  headers.emplace_back("Set-Cookie", std::move(text));
}

}  // namespace mt
