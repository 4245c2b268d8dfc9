#pragma once

// What every gRPC listener serves beside the user's own calls. Each asks the config, at each call, whether it
// is turned on.

#include <micro_thread/grpc/service.h>
#include <sync_frame/http.h>

namespace mt::detail::frame {

struct Blueprint;
using GrpcServices = std::vector<std::shared_ptr<const grpc::Service>>;

/// Health and reflection. `served` is all the listener's services, these too. It grows until the server
/// starts, and outlives them.
[[nodiscard]] GrpcServices standard_services(const Blueprint& blueprint, const GrpcServices& served);

/// Answers a JSON POST to a unary method's path. `service` outlives it.
[[nodiscard]] HttpHandler json_handler(const Blueprint& blueprint, const grpc::Service& service,
                                       const grpc::ServerMethod& method);

}  // namespace mt::detail::frame
