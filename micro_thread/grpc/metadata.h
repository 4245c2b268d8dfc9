#pragma once

#include <micro_thread/http/fields.h>

#include <optional>
#include <string_view>

namespace mt::grpc {

/// Names and values, in order; a name may repeat. A name has letters, digits, `-`, `_` and `.`, and is sent
/// in lower case. One that ends in `-bin` has any bytes as its value, and any other has printable ASCII.
struct Metadata : HttpFields {
  using HttpFields::HttpFields;

  /// The first value of that name, in any case.
  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const noexcept;
};

}  // namespace mt::grpc
