// A library that stands between the hooks and libc. To it, slow.test is 127.0.0.1 after 200 ms.

#include "slow_resolver.h"

#include <dlfcn.h>
#include <netdb.h>
#include <unistd.h>

#include <cstring>

std::atomic<int> slow_lookups{0};
std::atomic<int> freed_lists{0};

extern "C" int getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** list) {
  const bool is_slow = host != nullptr && std::strcmp(host, "slow.test") == 0 &&
                       (hints == nullptr || (hints->ai_flags & AI_NUMERICHOST) == 0);
  if (is_slow) {
    ++slow_lookups;
    ::usleep(200'000);
  }
  const auto next = reinterpret_cast<decltype(&getaddrinfo)>(::dlsym(RTLD_NEXT, "getaddrinfo"));
  return next(is_slow ? "127.0.0.1" : host, service, hints, list);
}

extern "C" void freeaddrinfo(addrinfo* list) noexcept {
  ++freed_lists;
  reinterpret_cast<decltype(&freeaddrinfo)>(::dlsym(RTLD_NEXT, "freeaddrinfo"))(list);
}
