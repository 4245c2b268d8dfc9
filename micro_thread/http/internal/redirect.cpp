#include <micro_thread/http/internal/redirect.h>

#include <micro_thread/http/detail/text.h>
#include <micro_thread/http/internal/request_head.h>

namespace mt::detail::http {
namespace {

// Any other header may be a credential, as X-Api-Key is.
constexpr std::array harmless_headers{
    "accept",           "accept-encoding",     "accept-language", "cache-control",     "content-encoding",
    "content-language", "content-type",        "if-match",        "if-modified-since", "if-none-match",
    "if-range",         "if-unmodified-since", "range",           "user-agent"};

bool is_harmless(std::string_view name) noexcept {
  return std::ranges::any_of(harmless_headers,
                             [&](std::string_view known) { return equal_in_any_case(name, known); });
}

bool turns_into_get(std::string_view method, int status) noexcept {
  return status == 303 ? method != "HEAD" : status <= 302 && method == "POST";
}

bool may_see_credentials(const Origin& from, const Origin& to) noexcept {
  return from == to || (from.host == to.host && from.port == 80 && to.port == 443 && to.is_tls);
}

}  // namespace

bool is_redirect_to_follow(const Call& call, const mt::http::ResponseHead& head) noexcept {
  const int status = head.status;
  if (!call.follows_redirects || status < 301 || status > 308 || (status > 303 && status < 307)) return false;
  return head.header("location") && (call.stream == nullptr || turns_into_get(call.method, status));
}

Result<void> Redirector::follow(const Origin& from, const mt::http::ResponseHead& head, Call& call) {
  Result<Url> next =
      resolve_location(from.text().append(call.base_path).append(call.target), *head.header("location"));
  if (!next) return next.error();
  if (from.is_tls && !next->origin.is_tls)
    return Error(std::errc::permission_denied, "").with_reason("it leads from https to http");

  const bool drops_body = turns_into_get(call.method, head.status);
  const bool is_trusted = may_see_credentials(from, next->origin);
  HttpFields kept;
  for_each_header(call, [&](const std::string& name, const std::string& value) {
    const bool is_of_body = equal_in_any_case(std::string_view(name).substr(0, 8), "content-");
    if ((is_trusted || is_harmless(name)) && !(drops_body && is_of_body)) kept.emplace_back(name, value);
  });
  if (!next->credentials.empty() && !find_field(kept, "authorization"))
    kept.emplace_back("Authorization", next->credentials);

  url_ = std::move(*next);
  headers_ = std::move(kept);
  call.base_path = {};
  call.target = url_.target;
  call.headers = headers_;
  call.default_headers = {};
  if (drops_body) {
    call.method = "GET";
    call.body = {};
    call.stream = nullptr;
    call.relay.reset();
    call.length = 0;
    call.is_duplex = false;
    call.is_idempotent = true;
  }
  return {};
}

}  // namespace mt::detail::http
