#include <micro_thread/net/internal/address_text.h>

#include <arpa/inet.h>
#include <net/if.h>

#include <algorithm>
#include <charconv>
#include <cstddef>

namespace mt::detail {
namespace {

constexpr std::string_view unix_prefix = "unix:";
constexpr std::size_t path_offset = offsetof(sockaddr_un, sun_path);

Error malformed(std::string_view text, const char* reason) noexcept {
  return Error(Errc::bad_address, "parse", text).with_reason(reason);
}

template <class Number>
bool read_number(std::string_view text, Number& number) noexcept {
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, number);  // NOLINT(*-stringview-data-usage)
  return result.ec == std::errc() && result.ptr == end;
}

Result<Endpoint> parse_unix(std::string_view text) {
  const std::string_view path = text.substr(unix_prefix.size());
  const bool abstract = path.starts_with('@');
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::size_t longest = sizeof address.sun_path - 1;
  if (path.size() <= (abstract ? 1U : 0U)) return malformed(text, "the path is empty");
  if (path.size() > longest) return malformed(text, "the path is too long").with_limit(longest);
  if (path.find('\0') != std::string_view::npos) return malformed(text, "the path holds a NUL byte");
  path.copy(address.sun_path, path.size());
  if (abstract) address.sun_path[0] = '\0';
  const std::size_t size = path_offset + path.size() + (abstract ? 0 : 1);  // As the kernel reports it.
  return Endpoint(reinterpret_cast<const sockaddr*>(&address), static_cast<socklen_t>(size));
}

Result<Endpoint> parse_v6(std::string_view text, const HostAndPort& parts) {
  sockaddr_in6 address{};
  address.sin6_family = AF_INET6;
  address.sin6_port = htons(parts.port);
  const std::size_t percent = parts.host.find('%');
  if (::inet_pton(AF_INET6, std::string(parts.host.substr(0, percent)).c_str(), &address.sin6_addr) != 1) {
    return malformed(text, "the brackets do not hold an IPv6 address");
  }
  if (percent != std::string_view::npos) {
    const std::string zone(parts.host.substr(percent + 1));
    if (!read_number(zone, address.sin6_scope_id)) address.sin6_scope_id = ::if_nametoindex(zone.c_str());
    if (address.sin6_scope_id == 0) return malformed(text, "no interface has the name after %");
  }
  return Endpoint(reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

}  // namespace

Result<HostAndPort> split_address(std::string_view text) {
  if (std::ranges::any_of(text, [](unsigned char c) { return c <= ' ' || c == 0x7f; })) {
    return malformed(text, "it holds a space or a control character");
  }
  if (text.find("://") != std::string_view::npos) return malformed(text, "write HOST:PORT, not a URL");
  if (!text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos)
    return malformed(text, "the host is missing; write HOST:PORT");
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || text.ends_with(']') || text.ends_with(':')) {
    return malformed(text, "the port is missing; write HOST:PORT or unix:PATH");
  }
  HostAndPort parts{text.substr(0, colon), 0, text.starts_with('[')};
  if (parts.bracketed) {
    if (!parts.host.ends_with(']'))
      return malformed(text, "the closing bracket must come just before the port");
    parts.host = parts.host.substr(1, parts.host.size() - 2);
  } else if (parts.host.find(':') != std::string_view::npos) {
    return malformed(text, "an IPv6 address needs brackets, as in [::1]:80");
  }
  if (parts.host.empty()) return malformed(text, "the host is missing");
  if (!read_number(text.substr(colon + 1), parts.port)) {
    return malformed(text, "the port is not a number from 0 to 65535");
  }
  return parts;
}

bool names_a_host(std::string_view text) {
  if (text.starts_with(unix_prefix)) return false;
  const Result<HostAndPort> parts = split_address(text);
  return parts && !parts->bracketed && parts->host.find_first_not_of("0123456789.") != std::string_view::npos;
}

Result<Endpoint> parse_address(std::string_view text) {
  if (text.starts_with(unix_prefix)) return parse_unix(text);
  const Result<HostAndPort> parts = split_address(text);
  if (!parts) return parts.error();
  if (parts->bracketed) return parse_v6(text, *parts);
  sockaddr_in address{};
  address.sin_port = htons(parts->port);
  if (::inet_pton(AF_INET, std::string(parts->host).c_str(), &address.sin_addr) == 1)
    return Endpoint(address);
  return malformed(text, names_a_host(text) ? "the host is not an IP address; mt::resolve looks names up"
                                            : "an IPv4 address is four numbers from 0 to 255");
}

AddressText::AddressText(const Endpoint& endpoint) noexcept {
  std::array<char, INET6_ADDRSTRLEN> host{};
  char* end = text_.data();
  if (endpoint.family() == AF_INET) {
    const auto& address = *reinterpret_cast<const sockaddr_in*>(endpoint.data());
    end = fmt::format_to(end, "{}:{}", ::inet_ntop(AF_INET, &address.sin_addr, host.data(), host.size()),
                         endpoint.port());
  } else if (endpoint.family() == AF_INET6) {
    const auto& address = *reinterpret_cast<const sockaddr_in6*>(endpoint.data());
    end = fmt::format_to(end, "[{}", ::inet_ntop(AF_INET6, &address.sin6_addr, host.data(), host.size()));
    if (address.sin6_scope_id != 0) end = fmt::format_to(end, "%{}", address.sin6_scope_id);
    end = fmt::format_to(end, "]:{}", endpoint.port());
  } else if (endpoint.family() == AF_UNIX) {
    const auto& address = *reinterpret_cast<const sockaddr_un*>(endpoint.data());
    const std::string_view path(address.sun_path,
                                std::max<std::size_t>(endpoint.size(), path_offset) - path_offset);
    end = path.starts_with('\0') ? fmt::format_to(end, "{}@{}", unix_prefix, path.substr(1))
                                 : fmt::format_to(end, "{}{}", unix_prefix, path.substr(0, path.find('\0')));
  }
  size_ = static_cast<std::size_t>(end - text_.data());
}

}  // namespace mt::detail
