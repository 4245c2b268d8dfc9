#pragma once

#include <micro_thread/context/internal/stack.h>

#include <cstddef>

namespace mt::detail {

/// A stack, and the point at which its code goes on.
struct Context {
  void* resume_point = nullptr;  // First: the jump writes it through a pointer to the Context.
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

  /// Readies `context` to start, with its first frame `offset` bytes under the top of its stack.
  void prepare(Context& context, std::size_t offset) const noexcept;

  /// Returns when something switches back to `from`.
  void switch_to(Context& from, Context& to) noexcept {
    const ExceptionState saved = *exceptions_;
    target_ = &to;
    if (sanitized_) [[unlikely]] {
      sanitized_jump(from, to, false);
    } else {
      jump(to.resume_point, &from);
    }
    *exceptions_ = saved;
  }

  /// Leaves `from` for good. Its stack may be reused as soon as `to` runs.
  [[noreturn]] void exit_to(Context& from, Context& to) noexcept {
    target_ = &to;
    if (sanitized_) [[unlikely]] {
      sanitized_jump(from, to, true);
    } else {
      jump(to.resume_point, &from);
    }
    __builtin_unreachable();
  }

  /// Tells the leak checker that what a suspended context points to is still in use.
  static void keep_for_leak_checker(const Context& context) noexcept;

 private:
  friend struct ContextStart;

  /// `__cxa_eh_globals` of the Itanium C++ ABI.
  struct ExceptionState {
    void* caught = nullptr;
    unsigned uncaught = 0;
  };

  static void jump(void* resume_point, Context* from) noexcept;
  void sanitized_jump(Context& from, Context& to, bool last) noexcept;
  void sanitized_arrival(void* fake_stack) noexcept;

  ExceptionState* exceptions_;
  Context* target_ = nullptr;
  Entry entry_;
  bool sanitized_;
  void* finished_tsan_fiber_ = nullptr;
};

}  // namespace mt::detail
