#pragma once

// What the library tells ASan, LSan, TSan and valgrind. The sanitizers' entry points are weak, so a plain
// build of the library also works inside a sanitized program.

#include <cstddef>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-redundant-declaration)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** bottom, std::size_t* size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* start, std::size_t size);
[[gnu::weak]] void* __asan_addr_is_in_fake_stack(void* fake_stack, void* address, void** begin, void** end);
[[gnu::weak]] void __lsan_register_root_region(const void* start, std::size_t size);
[[gnu::weak]] void __lsan_ignore_object(const void* object);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
[[gnu::weak]] void __tsan_acquire(void* address);
[[gnu::weak]] void __tsan_release(void* address);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-redundant-declaration)

namespace mt::detail {

inline bool under_asan() noexcept { return __asan_unpoison_memory_region != nullptr; }
inline bool under_tsan() noexcept { return __tsan_switch_to_fiber != nullptr; }

/// Always false if valgrind's headers were missing at build time.
bool under_valgrind() noexcept;
unsigned register_stack_with_valgrind(const char* bottom, const char* top) noexcept;
void forget_stack_in_valgrind(unsigned id) noexcept;

/// The ordering that an atomic inside the library gives, which TSan cannot see in a plain build.
inline void note_acquire(void* address) noexcept {
  if (under_tsan()) __tsan_acquire(address);
}
inline void note_release(void* address) noexcept {
  if (under_tsan()) __tsan_release(address);
}

/// For an object that is kept for good on purpose.
inline void note_immortal(const void* object) noexcept {
  if (__lsan_ignore_object != nullptr) __lsan_ignore_object(object);
}

}  // namespace mt::detail
