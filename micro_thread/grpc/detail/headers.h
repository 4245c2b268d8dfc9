#pragma once

// What gRPC puts into HTTP/2's headers.

#include <micro_thread/base/deadline.h>
#include <micro_thread/grpc/metadata.h>
#include <micro_thread/grpc/status.h>

namespace mt::detail::grpc {

using mt::grpc::Metadata;

inline constexpr std::string_view details_name = "grpc-status-details-bin";

/// Whether it is `application/grpc`, alone or with `+proto`.
[[nodiscard]] bool is_grpc_type(std::string_view content_type) noexcept;

/// None if it is malformed. One that is too long to represent is `Duration::max()`.
[[nodiscard]] std::optional<Duration> parse_timeout(std::string_view text) noexcept;
/// In the finest unit that fits eight digits, rounded up. The view is of `room`.
[[nodiscard]] std::string_view format_timeout(Duration timeout, std::array<char, 9>& room) noexcept;

/// `Code::unknown` for what is not a known code.
[[nodiscard]] Code parse_code(std::string_view text) noexcept;
/// The view never dangles.
[[nodiscard]] std::string_view format_code(Code code) noexcept;

/// For `grpc-message`. It is cut to 3,000 bytes, as stock peers refuse trailers of more than 8 KiB.
[[nodiscard]] std::string encode_message_text(std::string_view text);
/// A stray `%` stays as it is.
[[nodiscard]] std::string decode_message_text(std::string_view text);

/// Appends the pair as it goes on the wire. Fails for a name that is malformed or is gRPC's own, and for a
/// value that it cannot have. The Error never holds the value.
[[nodiscard]] Result<void> encode_metadata(std::string_view name, std::string_view value, HttpFields& fields);
/// Appends a received header, unless it is gRPC's or HTTP's own. Fails for bad base64.
[[nodiscard]] Result<void> decode_metadata(std::string_view name, std::string_view value, Metadata& metadata);

/// Without padding.
[[nodiscard]] std::string to_base64(std::string_view bytes);
/// With or without padding. None if it is malformed.
[[nodiscard]] std::optional<std::string> from_base64(std::string_view text);

}  // namespace mt::detail::grpc
