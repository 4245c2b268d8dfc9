#include <sync_frame/internal/http/response.h>

#include <fmt/chrono.h>
#include <sync_frame/internal/http/parser.h>
#include <sync_frame/internal/http/text.h>

#include <algorithm>

namespace mt::detail::frame {
namespace {

std::string_view date_header() {
  static thread_local std::time_t made_at = 0;
  static thread_local std::string header;
  if (const std::time_t time = std::time(nullptr); std::exchange(made_at, time) != time) {
    header = fmt::format("Date: {:%a, %d %b %Y %H:%M:%S} GMT\r\n", fmt::gmtime(time));
  }
  return header;
}

bool is_set_by_the_frame(std::string_view name) noexcept {
  return std::ranges::any_of(std::array{"Content-Length", "Transfer-Encoding", "Connection", "Date"},
                             [&](std::string_view own) { return equal_in_any_case(name, own); });
}

}  // namespace

HttpResponse status_response(int status, std::string_view cause) {
  return {
      .status = status,
      .body = fmt::format("{} {}{}{}\n", status, reason_phrase(status), cause.empty() ? "" : ": ", cause)};
}

bool needs_close(const HttpResponse& response, const ResponseForm& form) noexcept {
  return (response.stream && form.http_1_0) || std::ranges::any_of(response.headers, [](const auto& header) {
           return equal_in_any_case(header.first, "Connection") && equal_in_any_case(header.second, "close");
         });
}

Result<Buffer> serialize(const HttpResponse& response, const ResponseForm& form) {
  constexpr const char* step = "write a response";
  if (response.status < 200 || response.status > 599) {
    return Error(std::errc::invalid_argument, step).with_reason("the status must be from 200 to 599");
  }
  fmt::memory_buffer head;
  const fmt::appender out(head);
  fmt::format_to(out, "HTTP/1.1 {} {}\r\n{}", response.status, reason_phrase(response.status), date_header());
  bool has_type = false;
  for (const auto& [name, value] : response.headers) {
    if (!is_token(name) || !is_field_value(value)) {
      return Error(std::errc::invalid_argument, step, name)
          .with_reason("the header has a character that HTTP does not allow");
    }
    has_type = has_type || equal_in_any_case(name, "Content-Type");
    if (!is_set_by_the_frame(name)) fmt::format_to(out, "{}: {}\r\n", name, value);
  }
  if (ResponseForm().has_body(response)) {
    // Or a browser could take a client's text, echoed back, for a page.
    if (!has_type) fmt::format_to(out, "Content-Type: text/plain; charset=utf-8\r\n");
    if (!response.stream) fmt::format_to(out, "Content-Length: {}\r\n", response.body.size());
    if (response.stream && !form.http_1_0) fmt::format_to(out, "Transfer-Encoding: chunked\r\n");
  }
  if (form.closes || form.http_1_0)
    fmt::format_to(out, "Connection: {}\r\n", form.closes ? "close" : "keep-alive");
  fmt::format_to(out, "\r\n");

  const std::string_view body =
      form.has_body(response) && !response.stream ? response.body : std::string_view();
  Buffer bytes;
  bytes.reserve(head.size() + body.size());
  bytes.append({head.data(), head.size()});
  bytes.append(body);
  return bytes;
}

std::string serialize_piece(std::string_view piece, const ResponseForm& form) {
  return form.http_1_0 ? std::string(piece) : fmt::format("{:x}\r\n{}\r\n", piece.size(), piece);
}

}  // namespace mt::detail::frame
