#include <micro_thread/grpc/internal/reply.h>

#include <micro_thread/grpc/detail/headers.h>
#include <micro_thread/http/detail/text.h>

#include <charconv>

namespace mt::detail::grpc {
namespace {

/// As gRPC's doc/http-grpc-status-mapping.md has it.
Code code_of_http_status(unsigned status) noexcept {
  switch (status) {
    case 400: return Code::internal;
    case 401: return Code::unauthenticated;
    case 403: return Code::permission_denied;
    case 404: return Code::unimplemented;
    case 429:
    case 502:
    case 503:
    case 504: return Code::unavailable;
    default: return Code::unknown;
  }
}

}  // namespace

void Reply::clear() noexcept {
  *this = Reply(info_);
  if (info_ != nullptr) *info_ = {};
}

void Reply::add_field(std::string_view name, std::string_view value) {
  if (name == "grpc-message") {  // Its spaces are part of it.
    message_ = value;
    return;
  }
  value = http::trim(value);
  if (name == ":status") {
    (void)std::from_chars(value.begin(), value.end(), http_status_);
  } else if (name == "content-type") {
    has_grpc_type_ = is_grpc_type(value);
  } else if (name == "grpc-status") {
    code_ = parse_code(value);
  } else {
    add_own_field(name, value);
  }
}

void Reply::add_own_field(std::string_view name, std::string_view value) {
  if (name == "grpc-encoding") {
    if (!has_head_) encoding_ = parse_encoding(value);
  } else if (name == "grpc-retry-pushback-ms") {
    pushes_back_ = value != "0";
  } else if (info_ != nullptr && name == details_name) {
    info_->details = from_base64(value).value_or(std::string());  // The status holds without them.
  } else if (info_ != nullptr &&
             !decode_metadata(name, value, has_head_ ? info_->trailers : info_->headers)) {
    has_bad_metadata_ = true;
  }
}

Result<void> Reply::end_block(bool is_last) {
  if (!has_head_) {
    if (http_status_ < 200) {
      clear();
      return {};
    }
    has_head_ = true;
    if (!is_last) code_.reset();  // Only trailers can give the status.
    if (!code_ && (http_status_ != 200 || !has_grpc_type_)) return not_grpc();
    if (is_last && info_ != nullptr) info_->trailers.swap(info_->headers);
  }
  if (has_bad_metadata_ && code_.value_or(Code::ok) == Code::ok)
    return status_error(Code::internal, "call").with_reason("the reply's binary metadata is not base64");
  return {};
}

Error Reply::not_grpc() const {
  return status_error(code_of_http_status(http_status_), "call")
      .with_reason(http_status_ == 200 ? "the reply's content-type is not gRPC's" : "the reply is not gRPC")
      .with_peer_message(fmt::format("HTTP {}", http_status_));
}

Error Reply::failure() const {
  if (!code_) return status_error(Code::internal, "call").with_reason("the reply ended with no grpc-status");
  return mt::grpc::error(*code_, decode_message_text(message_));
}

}  // namespace mt::detail::grpc
