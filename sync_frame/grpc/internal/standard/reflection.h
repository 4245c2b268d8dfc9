#pragma once

#include <sync_frame/grpc/internal/standard/standard.h>

namespace mt::detail::frame {

/// ServerReflection, in grpc.reflection.v1 and in v1alpha, which older tools ask for.
[[nodiscard]] GrpcServices reflection_services(const Blueprint& blueprint, const GrpcServices& served);

}  // namespace mt::detail::frame
