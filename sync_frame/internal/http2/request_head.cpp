#include <sync_frame/internal/http2/request_head.h>

#include <micro_thread/http/detail/text.h>

namespace mt::detail::frame {
namespace {

void overwrite(std::string& text, std::string_view with) {
  if (text != with) text = with;
}

}  // namespace

void RequestHead::begin(std::size_t most_headers) noexcept {
  most_headers_ = most_headers;
  count_ = bytes = 0;
  host_ = cookie_ = none;
  flaw.reset();
  had_outer_space = false;
}

void RequestHead::add(std::string_view name, std::string_view value) {
  bytes += name.size() + value.size();
  const auto is_space = [](char letter) { return letter == ' ' || letter == '\t'; };
  if (!value.empty() && (is_space(value.front()) || is_space(value.back()))) [[unlikely]] {
    had_outer_space = true;
    value = http::trim(value);
  }
  if (name == ":method") {
    overwrite(request.method, value);
    if (value == "CONNECT") request.target.clear();  // It may have no path.
  } else if (name == ":path") {
    overwrite(request.target, value);
  } else if (name == ":authority" || name == "host") {
    // The pseudo-header comes first, and overrides the other (RFC 9113, section 8.3.1).
    if (host_ != none) return;
    host_ = count_;
    add_header("host", value);
  } else if (name == "cookie" && cookie_ < count_) {
    request.headers[cookie_].second.append("; ").append(value);  // Section 8.2.3.
  } else if (name != ":scheme") {
    if (name == "cookie") cookie_ = count_;
    add_header(name, value);
  }
}

void RequestHead::add_header(std::string_view name, std::string_view value) {
  if (count_ == most_headers_) {
    flaw = mt::http::error(431, "there are too many headers");
  } else if (count_++ == request.headers.size()) {
    request.headers.emplace_back(name, value);
  } else {
    overwrite(request.headers[count_ - 1].first, name);
    overwrite(request.headers[count_ - 1].second, value);
  }
}

void RequestHead::end(bool is_too_large) {
  request.headers.resize(count_);
  if (is_too_large) {
    flaw = mt::http::error(431, "the headers are too large");
    request.target.clear();  // It may be an earlier request's.
  } else if (host_ < count_ && !http::is_authority(request.headers[host_].second)) {
    flaw = mt::http::error(400, "the :authority is not a host");
  }
}

}  // namespace mt::detail::frame
