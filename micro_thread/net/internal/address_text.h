#pragma once

// Addresses to and from text.

#include <micro_thread/net/endpoint.h>

#include <array>

namespace mt::detail {

/// An endpoint as text, without allocating.
class AddressText {
 public:
  explicit AddressText(const Endpoint& endpoint) noexcept;
  [[nodiscard]] std::string_view view() const noexcept { return {text_.data(), size_}; }

 private:
  std::array<char, 128> text_{};
  std::size_t size_;
};

[[nodiscard]] inline Error with_peer(const Error& error, const Endpoint& peer) noexcept {
  return error.with_peer(AddressText(peer).view());
}

[[nodiscard]] Result<Endpoint> parse_address(std::string_view text);

struct HostAndPort {
  std::string_view host;
  std::uint16_t port;
  bool bracketed;
};

/// Splits `host:port` or `[host]:port`.
[[nodiscard]] Result<HostAndPort> split_address(std::string_view text);

/// Whether `text` is to be looked up by name, and is not a well or badly written literal address.
[[nodiscard]] bool names_a_host(std::string_view text);

}  // namespace mt::detail
