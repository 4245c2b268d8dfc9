#include "reserved_port.h"

#include <unistd.h>

namespace servers {

ReservedPort::ReservedPort() : fd_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const mt::Endpoint any_port = mt::Endpoint::parse("127.0.0.1:0").value();
  const int on = 1;
  sockaddr_in bound{};
  socklen_t size = sizeof bound;
  if (fd_ < 0 || ::setsockopt(fd_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      ::bind(fd_, any_port.data(), any_port.size()) != 0 ||
      ::getsockname(fd_, reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
    const int cause = errno;
    if (fd_ >= 0) ::close(fd_);
    throw std::system_error(cause, std::system_category(), "reserve a port");
  }
  address_ = mt::Endpoint(bound);
}

ReservedPort::~ReservedPort() { ::close(fd_); }

}  // namespace servers
