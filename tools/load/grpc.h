#pragma once

// A build without gRPC has no_grpc.cpp in place of the folder grpc/.

#include <load/connection.h>

namespace load {

/// Checks the plan's gRPC part, and turns its JSON into the request, for which it asks the server. Throws
/// `std::invalid_argument` for a mistake in the flags, and another exception if the server does not help.
void prepare_grpc(Plan& plan);

[[nodiscard]] std::unique_ptr<Connection> make_grpc_connection(Dispatcher& dispatcher);

}  // namespace load
