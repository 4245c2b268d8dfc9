#pragma once

#include <common/exchange.h>
#include <common/sockets.h>
#include <micro_thread/client/tcp.h>

namespace bench {

/// Returns a function that makes one pooled `tcp_sendrcv` and checks its reply.
inline auto tcp_caller(const Work& work) {
  return [backend = mt::Endpoint(backend_address(work.port)), framing = mt::framing::fixed(message_size)] {
    const Request request;
    request.check(mt::tcp_sendrcv(backend, request.view(), framing, call_timeout).value());
  };
}

}  // namespace bench
