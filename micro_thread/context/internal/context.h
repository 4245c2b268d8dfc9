#pragma once

#include <micro_thread/context/internal/stack.h>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace mt::detail {

/// Up to this much at the top of a stack goes unused.
inline constexpr std::size_t stack_stagger = 2048;

/// A stack, and the point at which its code goes on.
struct Context {
  // Null until it first runs. It comes first, as the jump writes it through a pointer to the Context.
  void* resume_point = nullptr;
  Stack stack;
  void* sanitizer_state = nullptr;  // TSan's fiber, or ASan's fake stack while suspended.
};

/// Moves one OS thread between contexts, giving each its own C++ exception state.
class Switcher {
 public:
  /// Where every new context starts. It must end with `exit_to`.
  using Entry = void (*)(Context& self) noexcept;

  /// Makes `root` stand for the calling thread's own stack.
  Switcher(Context& root, Entry entry) noexcept;
  Switcher(const Switcher&) = delete;
  Switcher& operator=(const Switcher&) = delete;

  /// Returns when something switches back to `from`.
  void switch_to(Context& from, Context& to) noexcept {
    const ExceptionState saved = *exceptions_;
    const std::uint64_t modes = unsaved_modes();
    leave(from, to, false);
    restore_modes(modes);
    *exceptions_ = saved;
  }

  /// Leaves `from` for good. Its stack may be reused as soon as `to` runs.
  [[noreturn]] void exit_to(Context& from, Context& to) noexcept {
    leave(from, to, true);
    __builtin_unreachable();
  }

  /// Lets `to`, which has not run yet, start right here on the stack of `from`, which has ended. The two
  /// trade stacks, so no switch is needed and the other stack is not even touched.
  void hand_over(Context& from, Context& to) const noexcept {
    std::swap(from.stack, to.stack);
    to.sanitizer_state = from.sanitizer_state;
    to.resume_point = to.stack.top();
    reset_floating_point();
  }

  /// Starts to load the frames that a switch to `context` will need.
  static void prefetch(const Context& context) noexcept;

  /// The bytes at a suspended context's `resume_point` that hold its registers. Boost's versions differ.
  [[nodiscard]] static std::size_t saved_frame_size() noexcept;

  /// Tells the leak checker that what a suspended context points to is still in use.
  static void keep_for_leak_checker(const Context& context) noexcept;

 private:
  friend struct ContextStart;

  /// `__cxa_eh_globals` of the Itanium C++ ABI.
  struct ExceptionState {
    void* caught = nullptr;
    unsigned uncaught = 0;
  };

  void leave(Context& from, Context& to, bool last) noexcept {
    if (to.resume_point == nullptr) prepare(to);
    if (sanitized_) [[unlikely]] {
      sanitized_jump(from, to, last);
    } else {
      jump(to.resume_point, &from);
    }
  }

  /// Every micro-thread starts with the floating-point modes that the scheduler started with.
  void reset_floating_point() const noexcept {
#if defined(__x86_64__)
    asm volatile("ldmxcsr %0; fldcw %1" : : "m"(first_mxcsr_), "m"(first_x87_control_));
#endif
    restore_modes(first_modes_);
  }

  /// The floating-point modes that Boost's jump does not keep, as it does on x86-64.
  static std::uint64_t unsaved_modes() noexcept {
    std::uint64_t modes = 0;
#if defined(__aarch64__)
    asm volatile("mrs %0, fpcr" : "=r"(modes));
#endif
    return modes;
  }
  static void restore_modes([[maybe_unused]] std::uint64_t modes) noexcept {
#if defined(__aarch64__)
    if (modes != unsaved_modes()) asm volatile("msr fpcr, %0" : : "r"(modes));  // The write is slow.
#endif
  }

  void prepare(Context& context) noexcept;
  static void jump(void* resume_point, Context* from) noexcept;
  void sanitized_jump(Context& from, Context& to, bool last) noexcept;
  void sanitized_arrival(void* fake_stack) noexcept;

  ExceptionState* exceptions_;
  Context* starting_ = nullptr;
  [[maybe_unused]] std::uint32_t first_mxcsr_ = 0;
  [[maybe_unused]] std::uint16_t first_x87_control_ = 0;
  std::uint64_t first_modes_ = unsaved_modes();
  Entry entry_;
  bool sanitized_;
  void* finished_tsan_fiber_ = nullptr;
};

}  // namespace mt::detail
