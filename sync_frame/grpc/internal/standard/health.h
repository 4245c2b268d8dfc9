#pragma once

#include <sync_frame/grpc/internal/standard/standard.h>

namespace mt::detail::frame {

/// grpc.health.v1.Health.
[[nodiscard]] std::shared_ptr<const grpc::Service> health_service(const Blueprint& blueprint,
                                                                  const GrpcServices& served);

}  // namespace mt::detail::frame
