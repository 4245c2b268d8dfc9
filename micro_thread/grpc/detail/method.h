#pragma once

#include <string_view>

namespace mt::detail::grpc {

/// What a .proto file says of one method. protoc-gen-mt makes a constant of each.
struct Method {
  std::string_view path;  ///< Such as "/shop.Catalog/Get". It must outlive every connection that has sent it.
  bool client_streams = false;
  bool server_streams = false;
  /// Its `idempotency_level` is IDEMPOTENT or NO_SIDE_EFFECTS.
  bool is_idempotent = false;
};

}  // namespace mt::detail::grpc
