#pragma once

#include <micro_thread/base/buffer.h>
#include <micro_thread/http/detail/text.h>
#include <micro_thread/http/internal/call.h>
#include <micro_thread/span/detail/trace_headers.h>

namespace mt::detail::http {

[[nodiscard]] inline bool has_header(Call::Fields fields, std::string_view name) noexcept {
  return std::ranges::any_of(fields, [&](const auto& field) { return equal_in_any_case(field.first, name); });
}

/// The request's own headers, and then the client's that those do not replace.
template <class Visit>
void for_each_header(const Call& call, Visit visit) {
  for (const auto& [name, value] : call.headers) visit(name, value);
  for (const auto& [name, value] : call.default_headers) {
    if (!has_header(call.headers, name)) visit(name, value);
  }
}

/// Those that carry the trace on, unless the caller has set them.
template <class Visit>
void for_each_trace_header(const Call& call, const TraceHeaders& trace, Visit visit) {
  const auto find = [&](std::string_view wanted) {
    std::optional<std::string_view> own;
    for_each_header(call, [&](std::string_view name, std::string_view value) {
      if (equal_in_any_case(name, wanted)) own = value;
    });
    return own;
  };
  trace.for_each(find, visit);
}

[[nodiscard]] inline bool is_replaced(const TraceHeaders& trace, std::string_view name,
                                      std::string_view value) noexcept {
  return trace.replaces(value) && equal_in_any_case(name, traceparent_name);
}

/// Whether its head has a Content-Length.
[[nodiscard]] inline bool states_its_length(const Call& call) noexcept {
  return call.length &&
         (*call.length != 0 || call.method == "POST" || call.method == "PUT" || call.method == "PATCH");
}

/// The error names the header, if that is safe, and never its value.
[[nodiscard]] Result<void> check_headers(Call::Fields fields) noexcept;

/// Writes an HTTP/1.1 head into an empty `out`, and reserves `extra` bytes after it. False if the head asks
/// to close the connection.
[[nodiscard]] bool write_request_head(const Call& call, const Route& route, std::size_t extra, Buffer& out);

}  // namespace mt::detail::http
