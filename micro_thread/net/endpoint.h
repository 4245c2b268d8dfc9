#pragma once

#include <micro_thread/base/result.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace mt {

/// An IPv4, IPv6 or Unix socket address.
class Endpoint {
 public:
  /// No address: its family is `AF_UNSPEC`.
  Endpoint() noexcept = default;
  explicit Endpoint(const sockaddr_in& address) noexcept;
  /// Copies an address that the system gave.
  Endpoint(const sockaddr* address, socklen_t size) noexcept;

  /// Reads `1.2.3.4:80`, `[::1]:80`, `[fe80::1%eth0]:80`, `unix:/some/path` or `unix:@abstract-name`.
  /// It never looks a name up: `mt::resolve` does.
  [[nodiscard]] static Result<Endpoint> parse(std::string_view text);

  /// `AF_INET`, `AF_INET6`, `AF_UNIX`, or `AF_UNSPEC` if it is empty.
  [[nodiscard]] int family() const noexcept { return address_.any.sa_family; }
  /// The address without its port, such as `10.0.0.5` or `::1`: a key for one client's rate limit. For a Unix
  /// address it is the same as `to_string`.
  [[nodiscard]] std::string host() const;
  /// The port, or zero for a Unix address.
  [[nodiscard]] std::uint16_t port() const noexcept;
  /// The address, for system calls.
  [[nodiscard]] const sockaddr* data() const noexcept { return &address_.any; }
  /// The length of `data`.
  [[nodiscard]] socklen_t size() const noexcept { return size_; }
  /// The address as text, in the form that `parse` reads.
  [[nodiscard]] std::string to_string() const;

  friend bool operator==(const Endpoint& left, const Endpoint& right) noexcept {
    return left.bytes() == right.bytes();
  }

 private:
  friend struct std::hash<Endpoint>;

  [[nodiscard]] std::string_view bytes() const noexcept {
    return {reinterpret_cast<const char*>(&address_), size_};
  }

  union Address {
    sockaddr_un local;  // First and largest, so that `{}` clears it all.
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
  };

  Address address_{};
  socklen_t size_ = 0;
};

std::ostream& operator<<(std::ostream& out, const Endpoint& endpoint);

}  // namespace mt

template <>
struct std::hash<mt::Endpoint> {
  std::size_t operator()(const mt::Endpoint& endpoint) const noexcept {
    return std::hash<std::string_view>()(endpoint.bytes());
  }
};

template <>
struct fmt::formatter<mt::Endpoint> : fmt::formatter<std::string_view> {
  auto format(const mt::Endpoint& endpoint, fmt::format_context& context) const {
    return fmt::formatter<std::string_view>::format(endpoint.to_string(), context);
  }
};
