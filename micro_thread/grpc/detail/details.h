#pragma once

// Status details: a `google.rpc.Status`, whose details are each a `google.protobuf.Any`. They are written
// and read here field by field, so that a program may link those messages or not.

#include <micro_thread/grpc/detail/messages.h>

namespace mt::detail::grpc {

/// Appends `detail` to the fields of a Status.
void append_detail(const Message& detail, std::string& fields);
/// A whole Status with those fields.
[[nodiscard]] std::string make_status(Code code, std::string_view message, std::string_view fields);
/// Parses the first detail of `into`'s type. False if there is none, or it is malformed.
[[nodiscard]] bool find_detail(std::string_view status, Message& into);

}  // namespace mt::detail::grpc
