#pragma once

#include <algorithm>

namespace mt::detail {

inline void relax_cpu() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Decides whether an idle scheduler spins before it sleeps. It does so only while that keeps paying off,
/// and each spin in vain makes it wait twice as long before it tries again.
class SpinPolicy {
 public:
  [[nodiscard]] bool should_spin() const noexcept { return spins_; }

  /// A sleep ended so soon that a spin might have spared it.
  void on_quick_wake() noexcept { spins_ = ++quick_wakes_ > patience_; }

  void on_spin(bool caught) noexcept {
    spins_ = caught;
    quick_wakes_ = 0;
    patience_ = caught ? 0 : std::min(2 * patience_ + 1, max_patience);
  }

 private:
  static constexpr unsigned max_patience = 255;

  bool spins_ = false;
  unsigned quick_wakes_ = 0;
  unsigned patience_ = 0;
};

}  // namespace mt::detail
