#pragma once

// Loopback sockets and epoll for the hand-written loops, which use nothing of the library.

#include <netinet/in.h>
#include <sys/epoll.h>

#include <array>
#include <cstdint>
#include <span>
#include <utility>

namespace bench {

class Descriptor {
 public:
  explicit Descriptor(int fd) noexcept : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  [[nodiscard]] int get() const noexcept { return fd_; }

 private:
  int fd_;
};

/// The address of a backend. Throws for port 0.
sockaddr_in backend_address(std::uint16_t port);

/// `type` is as for `socket`. Stream sockets get `TCP_NODELAY`.
Descriptor connect_to_backend(int type, std::uint16_t port);
Descriptor bind_to_free_port(int type);

std::uint16_t local_port(const Descriptor& socket);
void set_option(const Descriptor& socket, int level, int name, int value);

class Epoll {
 public:
  Epoll();

  /// Reports each edge of `events` on `socket`, with `tag` in `data.ptr`.
  void watch(const Descriptor& socket, void* tag, std::uint32_t events = EPOLLIN);
  /// The events are valid until the next call. A timeout of -1 arms no timer.
  std::span<const epoll_event> wait(int timeout_ms);

 private:
  Descriptor epoll_;
  std::array<epoll_event, 1024> events_{};
};

}  // namespace bench
