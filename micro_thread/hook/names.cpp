// getaddrinfo and getnameinfo. What needs no name service is answered at once.

#include <micro_thread/hook/internal/look_up.h>
#include <micro_thread/net/endpoint.h>

#include <cstring>

namespace mt::detail::hook {
namespace {

int status_of_no_result() noexcept { return errno == EAGAIN ? EAI_AGAIN : EAI_SYSTEM; }

int parking_getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** list) {
  addrinfo own_hints{};
  own_hints.ai_flags = AI_V4MAPPED | AI_ADDRCONFIG;  // What glibc takes no hints to mean.
  if (hints != nullptr) own_hints = *hints;

  addrinfo numeric = own_hints;
  numeric.ai_flags |= AI_NUMERICHOST;
  const int status = libc().getaddrinfo(host, service, &numeric, list);
  if (status != EAI_NONAME || numeric.ai_flags == own_hints.ai_flags) return status;

  auto found = look_up([host = OwnedText(host), service = OwnedText(service), own_hints] {
    addrinfo* first = nullptr;
    const int its_status = libc().getaddrinfo(host.get(), service.get(), &own_hints, &first);
    return std::pair(its_status, std::unique_ptr<addrinfo, void (*)(addrinfo*)>(first, ::freeaddrinfo));
  });
  if (!found) return status_of_no_result();
  if (found->first == 0) *list = found->second.release();
  return found->first;
}

int parking_getnameinfo(const Endpoint& address, std::span<char> host, std::span<char> service, int flags) {
  struct Names {
    int status;
    std::string host;
    std::string service;
  };
  Names room{0, std::string(std::min<std::size_t>(host.size(), NI_MAXHOST), '\0'),
             std::string(std::min<std::size_t>(service.size(), NI_MAXHOST), '\0')};
  const auto found = look_up([address, names = std::move(room), flags]() mutable {
    names.status = libc().getnameinfo(address.data(), address.size(), names.host.data(),
                                      static_cast<socklen_t>(names.host.size()), names.service.data(),
                                      static_cast<socklen_t>(names.service.size()), flags);
    return std::move(names);
  });
  if (!found) return status_of_no_result();
  if (found->status != 0) return found->status;
  std::memcpy(host.data(), found->host.data(), std::strlen(found->host.data()) + 1);
  if (!service.empty())
    std::memcpy(service.data(), found->service.data(), std::strlen(found->service.data()) + 1);
  return 0;
}

}  // namespace

extern "C" {

int getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** list) try {
  if (host == nullptr || !is_on()) return libc().getaddrinfo(host, service, hints, list);
  return parking_getaddrinfo(host, service, hints, list);
} catch (const std::bad_alloc&) {
  return EAI_MEMORY;
}

int getnameinfo(const sockaddr* address, socklen_t size, char* host, socklen_t host_size, char* service,
                socklen_t service_size, int flags) try {
  const bool wants_a_name = host != nullptr && host_size != 0 && (flags & NI_NUMERICHOST) == 0;
  if (!wants_a_name || !is_on() || address == nullptr || size < sizeof(sockaddr_in) ||
      (address->sa_family != AF_INET && (address->sa_family != AF_INET6 || size < sizeof(sockaddr_in6)))) {
    return libc().getnameinfo(address, size, host, host_size, service, service_size, flags);
  }
  return parking_getnameinfo(Endpoint(address, std::min<socklen_t>(size, sizeof(sockaddr_in6))),
                             {host, host_size}, {service, service != nullptr ? service_size : 0}, flags);
} catch (const std::bad_alloc&) {
  return EAI_MEMORY;
}

}  // extern "C"

}  // namespace mt::detail::hook
