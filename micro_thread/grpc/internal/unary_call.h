#pragma once

#include <micro_thread/grpc/internal/channel_state.h>

namespace mt::detail::grpc {

/// Makes a unary call with all its tries, and counts it. `setup` must be held meanwhile.
[[nodiscard]] Result<void> call_unary(const Setup& setup, const Method& method, const Message& request,
                                      Message& response, Deadline deadline,
                                      const mt::grpc::CallOptions& options);

}  // namespace mt::detail::grpc
