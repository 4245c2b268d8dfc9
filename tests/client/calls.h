#pragma once

#include "support/peers.h"

/// One line out, one line back.
inline mt::Result<mt::Buffer> ask(const auto& server, std::string_view line, mt::Deadline deadline = 60s,
                                  const mt::TcpOptions& options = {}) {
  return mt::tcp_sendrcv(server.address(), line, mt::framing::line(), deadline, options);
}
