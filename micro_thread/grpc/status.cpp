#include <micro_thread/grpc/status.h>

#include <micro_thread/http/detail/http2/errors.h>
#include <micro_thread/net/tls_error.h>

#include <nghttp2/nghttp2.h>

#include <algorithm>

namespace mt {
namespace {

using grpc::Code;

const std::error_category& grpc_category() noexcept {
  struct Category final : std::error_category {
    const char* name() const noexcept override { return "gRPC"; }
    std::string message(int code) const override { return std::string(to_string(static_cast<Code>(code))); }
    std::error_condition default_error_condition(int code) const noexcept override {
      if (static_cast<Code>(code) == Code::deadline_exceeded) return std::errc::timed_out;
      if (static_cast<Code>(code) == Code::cancelled) return std::errc::operation_canceled;
      return {code, *this};
    }
  };
  static const Category category;
  return category;
}

Code code_of_reset(std::uint32_t code) noexcept {
  switch (code) {
    case NGHTTP2_REFUSED_STREAM: return Code::unavailable;
    case NGHTTP2_CANCEL: return Code::cancelled;
    case NGHTTP2_ENHANCE_YOUR_CALM: return Code::resource_exhausted;
    case NGHTTP2_INADEQUATE_SECURITY: return Code::permission_denied;
    default: return Code::internal;
  }
}

bool is_network_failure(const Error& error) noexcept {
  using enum std::errc;
  constexpr std::array causes{connection_refused, connection_reset, connection_aborted,   broken_pipe,
                              host_unreachable,   network_down,     network_unreachable,  network_reset,
                              not_connected,      no_such_process,  address_not_available};
  return error.code().category() == tls::error_category() || error == Errc::closed ||
         error.step() == "connect" ||
         std::ranges::any_of(causes, [&](std::errc cause) { return error == cause; });
}

}  // namespace

std::string_view grpc::to_string(Code code) noexcept {
  constexpr std::array<std::string_view, 17> names{
      "OK",        "CANCELLED",      "UNKNOWN",           "INVALID_ARGUMENT",   "DEADLINE_EXCEEDED",
      "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
      "ABORTED",   "OUT_OF_RANGE",   "UNIMPLEMENTED",     "INTERNAL",           "UNAVAILABLE",
      "DATA_LOSS", "UNAUTHENTICATED"};
  return names[static_cast<std::size_t>(code <= Code::unauthenticated ? code : Code::unknown)];
}

Error grpc::error(Code code, std::string_view message) noexcept {
  return detail::grpc::status_error(code, "call").with_peer_message(message);
}

Code grpc::code_of(const Error& error) noexcept {
  if (detail::grpc::is_status(error)) return static_cast<Code>(error.code().value());
  if (const std::optional<std::uint32_t> code = detail::http2::code_in(error))
    return error.step() == "stream" ? code_of_reset(*code) : Code::unavailable;
  // The kernel's own timeout says that the connection is dead, not that the caller's time is up.
  if (error.code().category() == std::system_category() && error == std::errc::timed_out)
    return Code::unavailable;
  if (error == std::errc::timed_out) return Code::deadline_exceeded;
  if (error == std::errc::operation_canceled) return Code::cancelled;
  if (error == Errc::too_large || error == Errc::full || error == Errc::too_many_micro_threads ||
      error == std::errc::not_enough_memory) {
    return Code::resource_exhausted;
  }
  return is_network_failure(error) ? Code::unavailable : Code::unknown;
}

bool detail::grpc::is_status(const Error& error) noexcept {
  return error.code().category() == grpc_category();
}

Error detail::grpc::status_error(Code code, const char* step) noexcept {
  const bool is_failure = code != Code::ok && code <= Code::unauthenticated;
  return {std::error_code(static_cast<int>(is_failure ? code : Code::unknown), grpc_category()), step};
}

}  // namespace mt
