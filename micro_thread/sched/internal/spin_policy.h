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

  /// A letter ended a sleep so soon that a spin might have caught it.
  void on_quick_letter() noexcept { spins_ = ++quick_letters_ > patience_; }

  void on_spin(bool caught_a_letter) noexcept {
    spins_ = caught_a_letter;
    quick_letters_ = 0;
    patience_ = caught_a_letter ? 0 : std::min(2 * patience_ + 1, max_patience);
  }

 private:
  static constexpr unsigned max_patience = 255;

  bool spins_ = false;
  unsigned quick_letters_ = 0;
  unsigned patience_ = 0;
};

}  // namespace mt::detail
