#include <common/sockets.h>

#include <common/check.h>
#include <netinet/tcp.h>
#include <unistd.h>

namespace bench {
namespace {

sockaddr_in loopback(std::uint16_t port) {
  return {
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
}

/// Accepted sockets inherit `TCP_NODELAY` from their listener.
Descriptor open_socket(int type) {
  Descriptor opened(checked(socket(AF_INET, type, 0), "socket"));
  if ((type & ~SOCK_NONBLOCK) == SOCK_STREAM) set_option(opened, IPPROTO_TCP, TCP_NODELAY, 1);
  return opened;
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

sockaddr_in backend_address(std::uint16_t port) {
  require(port != 0, "this scenario needs the PORT that its backend prints");
  return loopback(port);
}

Descriptor connect_to_backend(int type, std::uint16_t port) {
  const sockaddr_in address = backend_address(port);
  Descriptor socket = open_socket(type);
  checked(connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
  return socket;
}

Descriptor bind_to_free_port(int type) {
  const sockaddr_in address = loopback(0);
  Descriptor socket = open_socket(type);
  checked(bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
  return socket;
}

std::uint16_t local_port(const Descriptor& socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  checked(getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  return ntohs(address.sin_port);
}

void set_option(const Descriptor& socket, int level, int name, int value) {
  checked(setsockopt(socket.get(), level, name, &value, sizeof value), "setsockopt");
}

Epoll::Epoll() : epoll_(checked(epoll_create1(0), "epoll_create1")) {}

void Epoll::watch(const Descriptor& socket, void* tag, std::uint32_t events) {
  epoll_event event{.events = events | EPOLLET, .data = {.ptr = tag}};
  checked(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, socket.get(), &event), "epoll_ctl");
}

std::span<const epoll_event> Epoll::wait(int timeout_ms) {
  const int count = epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()), timeout_ms);
  if (count < 0 && errno == EINTR) return {};
  return {events_.data(), static_cast<std::size_t>(checked(count, "epoll_wait"))};
}

}  // namespace bench
