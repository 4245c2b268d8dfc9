#include <micro_thread/net/endpoint.h>

#include <micro_thread/net/internal/address_text.h>

#include <algorithm>
#include <cstring>
#include <ostream>

namespace mt {

Endpoint::Endpoint(const sockaddr_in& address) noexcept : size_(sizeof address) {
  // Field by field: callers leave the padding, and sometimes the family, unset.
  address_.v4 = {
      .sin_family = AF_INET, .sin_port = address.sin_port, .sin_addr = address.sin_addr, .sin_zero = {}};
}

Endpoint::Endpoint(const sockaddr* address, socklen_t size) noexcept
    : size_(std::min<socklen_t>(size, sizeof address_)) {
  if (size_ != 0) std::memcpy(&address_, address, size_);
  if (family() == AF_INET) *this = Endpoint(address_.v4);
}

Result<Endpoint> Endpoint::parse(std::string_view text) { return detail::parse_address(text); }

std::uint16_t Endpoint::port() const noexcept {
  if (family() == AF_INET) return ntohs(address_.v4.sin_port);
  return family() == AF_INET6 ? ntohs(address_.v6.sin6_port) : 0;
}

std::string Endpoint::to_string() const { return std::string(detail::AddressText(*this).view()); }

std::string Endpoint::host() const {
  const std::string text = to_string();
  if (family() == AF_INET) return text.substr(0, text.rfind(':'));
  return family() == AF_INET6 ? text.substr(1, text.rfind(']') - 1) : text;
}

std::ostream& operator<<(std::ostream& out, const Endpoint& endpoint) { return out << endpoint.to_string(); }

}  // namespace mt
