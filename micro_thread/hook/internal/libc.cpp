#include <micro_thread/hook/internal/libc.h>

#include <dlfcn.h>

#include <cstdlib>
#include <string_view>

namespace mt::detail::hook {
namespace {

// When libc comes before this library, nothing comes after. Only a direct caller of a hook gets here then.
void* find_function(const char* name) noexcept {
#ifdef __x86_64__
  // Before 2.36, dlsym would give the versions of these that are kept for programs from before 2003. No
  // lookup may fail, as that allocates, and an allocator's lock would come back here.
  if (const std::string_view text = name;
      text.starts_with("pthread_cond_") && text != "pthread_cond_clockwait") {
    if (void* newer = ::dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2")) return newer;
  }
#endif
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
