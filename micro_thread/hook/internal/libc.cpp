#include <micro_thread/hook/internal/libc.h>

#include <dlfcn.h>

#include <cstdlib>

namespace mt::detail::hook {
namespace {

// When libc comes before this library, nothing comes after. Only a direct caller of a hook gets here then.
void* find_function(const char* name) noexcept {
  if (void* next = ::dlsym(RTLD_NEXT, name)) return next;
  void* library = ::dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
  if (void* own = library != nullptr ? ::dlsym(library, name) : nullptr) return own;
  (void)std::fprintf(stderr, "mt-hook: %s was not found; the hooks need a dynamically linked glibc\n", name);
  std::abort();
}

// So that no signal handler or forked child is the first to ask.
[[gnu::constructor]] void find_libc_early() noexcept { (void)libc(); }

}  // namespace

Libc find_libc() noexcept {
#define MT_FIND(name) reinterpret_cast<decltype(&::name)>(find_function(#name)),
  return {MT_LIBC_FUNCTIONS(MT_FIND)};
#undef MT_FIND
}

}  // namespace mt::detail::hook
