#include <micro_thread/net/internal/io_call.h>

namespace mt::detail {
namespace {

/// Accept also reports the failures of connections that are already gone. They are not the listener's.
bool is_about_a_lost_connection(int error) noexcept {
  switch (error) {
    case ECONNABORTED:
    case EPROTO:
    case ENETDOWN:
    case ENETUNREACH:
    case EHOSTDOWN:
    case EHOSTUNREACH:
    case ENONET: return true;
    default: return false;
  }
}

int accept_next(int fd, msghdr& header) noexcept {
  while (true) {
    const int accepted = ::accept4(fd, static_cast<sockaddr*>(header.msg_name), &header.msg_namelen,
                                   SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (accepted >= 0 || !is_about_a_lost_connection(errno)) return accepted;
  }
}

/// Calling connect again is how Linux tells the outcome of one in progress.
int connect_or_ask(int fd, const sockaddr* address, socklen_t size) noexcept {
  if (::connect(fd, address, size) == 0 || errno == EISCONN) return 0;
  if (errno == EINPROGRESS || errno == EALREADY) errno = EAGAIN;
  return -1;
}

}  // namespace

const char* IoCall::step() const noexcept {
  if (kind == Kind::accept) return "accept";
  if (kind == Kind::connect) return "connect";
  return writes() ? "send" : "recv";
}

ssize_t IoCall::make(int fd) const noexcept {
  ssize_t made = -1;
  switch (kind) {
    case Kind::recv: made = ::recv(fd, data, size, flags); break;
    case Kind::send: made = ::send(fd, data, size, flags); break;
    case Kind::recvmsg: made = ::recvmsg(fd, static_cast<msghdr*>(data), flags); break;
    case Kind::sendmsg: made = ::sendmsg(fd, static_cast<msghdr*>(data), flags); break;
    case Kind::accept: made = accept_next(fd, *static_cast<msghdr*>(data)); break;
    case Kind::connect:
      made = connect_or_ask(fd, static_cast<sockaddr*>(data), static_cast<socklen_t>(size));
      break;
  }
  return made >= 0 ? made : -errno;
}

}  // namespace mt::detail
