#pragma once

#include <micro_thread/net/endpoint.h>

namespace servers {

/// A free loopback port. While this lives the kernel gives that TCP port to nobody who asks for any, and it
/// refuses connections, but a server that sets `SO_REUSEADDR` may listen on it. The UDP port is not held.
class ReservedPort {
 public:
  ReservedPort();
  ReservedPort(const ReservedPort&) = delete;
  ReservedPort& operator=(const ReservedPort&) = delete;
  ~ReservedPort();

  [[nodiscard]] const mt::Endpoint& address() const { return address_; }

 private:
  int fd_;
  mt::Endpoint address_;
};

}  // namespace servers
