#pragma once

#include <common/program.h>

namespace bench {

/// Serves Greeter, Mirror and `GET /` over HTTP/2 on a free loopback port, which it prints.
[[noreturn]] void serve_http2();
/// Serves the gateway example's `GET /hello` over HTTP/1.1 on a free loopback port.
[[noreturn]] void serve_gateway(std::uint16_t backend_port);

/// These return the CPU microseconds a call or a message.
double make_calls(const Work& work);
double stream_messages(const Work& work, std::size_t size);

}  // namespace bench
