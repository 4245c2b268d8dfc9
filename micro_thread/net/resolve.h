#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/net/endpoint.h>

#include <vector>

namespace mt {

/// The addresses of `host:port`, in the system's order of preference; never an empty list. It also takes
/// whatever `Endpoint::parse` does. A name goes to `getaddrinfo` on a pool of 16 threads, apart from those of
/// `offload`, and only the caller waits. Nothing is cached.
[[nodiscard]] Result<std::vector<Endpoint>> resolve(std::string_view address, Deadline deadline = {});

}  // namespace mt
