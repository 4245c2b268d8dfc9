#include <micro_thread/net/resolve.h>

#include <micro_thread/net/internal/address_text.h>
#include <micro_thread/net/internal/resolver_pool.h>
#include <micro_thread/sync/internal/offload_pool.h>
#include <netdb.h>

namespace mt {
namespace {

Result<std::vector<Endpoint>> look_up(const std::string& host, std::uint16_t port) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;  // Only so that each address comes once.
  hints.ai_flags = AI_NUMERICSERV;
  addrinfo* first = nullptr;
  const int status = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first);
  if (status == EAI_SYSTEM) return Error::from_errno(errno, "resolve");
  if (status != 0) return Error(Errc::unresolved, "resolve").with_reason(::gai_strerror(status));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  std::vector<Endpoint> found;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    const Endpoint endpoint(entry->ai_addr, entry->ai_addrlen);
    if (std::ranges::find(found, endpoint) == found.end()) found.push_back(endpoint);
  }
  return found;
}

}  // namespace

detail::OffloadPool& detail::resolver_pool() {
  static OffloadPool& pool = OffloadPool::create({});
  return pool;
}

Result<void> configure_resolver(const OffloadOptions& options) {
  return detail::resolver_pool().configure(options);
}

Result<std::vector<Endpoint>> resolve(std::string_view address, Deadline deadline) {
  if (!detail::names_a_host(address)) {
    return Endpoint::parse(address).map([](const Endpoint& endpoint) { return std::vector{endpoint}; });
  }
  const detail::HostAndPort parts = *detail::split_address(address);

  auto work = [host = std::string(parts.host), port = parts.port] { return look_up(host, port); };
  auto found = detail::run_on<decltype(work)>(detail::resolver_pool(), std::move(work), deadline,
                                              detail::OnInterrupt::abandon);
  if (!found) return found.error().with_step("resolve").with_peer(address);
  return found;
}

}  // namespace mt
