#include <micro_thread/http/internal/request_head.h>

#include <micro_thread/http/internal/route.h>

#include <charconv>
#include <cstring>

namespace mt::detail::http {
namespace {

// The first line's and our own headers' fixed text, and a length.
constexpr std::size_t most_fixed_text = 160;

/// Writes into room that is known to be large enough.
class Pen {
 public:
  explicit Pen(char* start) noexcept : at_(start) {}

  [[gnu::always_inline]] Pen& operator<<(std::string_view text) noexcept {
    if (!text.empty()) std::memcpy(at_, text.data(), text.size());
    at_ += text.size();
    return *this;
  }
  Pen& operator<<(std::uint64_t number) noexcept {
    at_ = std::to_chars(at_, at_ + 20, number).ptr;
    return *this;
  }
  [[nodiscard]] char* end() const noexcept { return at_; }

 private:
  char* at_;
};

/// Those that frame the message or steer the connection are the client's to set.
bool is_ours(std::string_view name) noexcept {
  return equal_in_any_case(name, "host") || equal_in_any_case(name, "content-length") ||
         equal_in_any_case(name, "transfer-encoding") || equal_in_any_case(name, "connection") ||
         equal_in_any_case(name, "keep-alive") || equal_in_any_case(name, "upgrade") ||
         equal_in_any_case(name, "te");
}

}  // namespace

Result<void> check_headers(Call::Fields fields) noexcept {
  for (const auto& [name, value] : fields) {
    if (!is_token(name)) {
      return Error(std::errc::invalid_argument, "check the header")
          .with_reason("its name is empty, or holds a space, a colon or another forbidden character");
    }
    if (!is_field_value(value)) {
      return Error(std::errc::invalid_argument, "check the header", name)
          .with_reason("its value holds a line break or another control character");
    }
    // A tunnel outlasts the request that opened it, and without a proxy the server itself would get this.
    if (equal_in_any_case(name, "proxy-authorization")) {
      return Error(std::errc::invalid_argument, "check the header", name)
          .with_reason("put the credentials in the proxy's URL, so that only the proxy gets them");
    }
  }
  return {};
}

[[gnu::flatten]] bool write_request_head(const Call& call, const Route& route, std::size_t extra,
                                         Buffer& out) {
  const Origin& origin = route.origin;
  const Url* proxy = route.forwarding_proxy();
  std::string_view host = origin.authority;
  bool keeps_alive = route.shares_connections(call.is_idempotent);
  std::size_t size = most_fixed_text + call.method.size() + call.base_path.size() + call.target.size() +
                     2 * host.size() + (proxy != nullptr ? proxy->credentials.size() : 0);
  for_each_header(call, [&](std::string_view name, std::string_view value) {
    size += name.size() + value.size() + 4;
    if (equal_in_any_case(name, "host")) host = value;
    if (equal_in_any_case(name, "connection") && equal_in_any_case(trim(value), "close")) keeps_alive = false;
  });
  const RequestContext context = RequestContext::current();
  const TraceHeaders trace(context);
  for_each_trace_header(call, trace, [&](std::string_view name, std::string_view value) {
    size += name.size() + value.size() + 4;
  });
  out.reserve(size + extra);

  Pen pen(out.data());
  pen << call.method << " ";
  if (proxy != nullptr) pen << origin.scheme() << origin.authority;
  pen << call.base_path << call.target << " HTTP/1.1\r\nHost: " << host << "\r\n";
  for_each_header(call, [&](std::string_view name, std::string_view value) {
    if (!is_ours(name) && !is_replaced(trace, name, value)) pen << name << ": " << value << "\r\n";
  });
  for_each_trace_header(call, trace, [&](std::string_view name, std::string_view value) {
    pen << name << ": " << value << "\r\n";
  });
  if (call.asks_for_gzip) pen << "Accept-Encoding: gzip\r\n";
  if (proxy != nullptr && !proxy->credentials.empty())
    pen << "Proxy-Authorization: " << proxy->credentials << "\r\n";
  if (!keeps_alive) pen << "Connection: close\r\n";
  if (!call.length) {
    pen << "Transfer-Encoding: chunked\r\n";
  } else if (states_its_length(call)) {
    pen << "Content-Length: " << *call.length << "\r\n";
  }
  pen << "\r\n";
  out.resize(static_cast<std::size_t>(pen.end() - out.data()));
  return keeps_alive;
}

}  // namespace mt::detail::http
