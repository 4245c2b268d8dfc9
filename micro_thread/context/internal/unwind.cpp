#include <micro_thread/context/internal/unwind.h>

#include <unwind.h>

#include <algorithm>

namespace mt::detail {
namespace {

struct Walk {
  std::span<std::uintptr_t> frames;
  bool has_begun;
  std::size_t count = 0;
};

_Unwind_Reason_Code take_frame(_Unwind_Context* frame, void* argument) {
  Walk& walk = *static_cast<Walk*>(argument);
  int was_interrupted = 0;
  const std::uintptr_t address = _Unwind_GetIPInfo(frame, &was_interrupted);
  if (address == 0 || walk.count == walk.frames.size()) return _URC_END_OF_STACK;
  walk.has_begun = walk.has_begun || was_interrupted != 0;
  if (walk.has_begun) walk.frames[walk.count++] = was_interrupted != 0 ? address : address - 1;
  return _URC_NO_REASON;
}

#if defined(__x86_64__)
/// Calls the unwinder from a frame whose unwind table says that its caller is a suspended context. `saved` is
/// the end of the registers that Boost's jump pushed.
[[gnu::naked, gnu::noinline, gnu::no_instrument_function]] void walk_from(
    _Unwind_Trace_Fn /*take*/, Walk* /*walk*/, const char* /*saved*/,
    decltype(_Unwind_Backtrace)* /*unwinder*/) noexcept {
  asm(".cfi_remember_state\n"
      "push %rbx\n"
      "mov %rdx, %rbx\n"
      ".cfi_def_cfa %rbx, 0\n"
      ".cfi_offset %rbp, -16\n"
      ".cfi_offset %rbx, -24\n"
      ".cfi_offset %r15, -32\n"
      ".cfi_offset %r14, -40\n"
      ".cfi_offset %r13, -48\n"
      ".cfi_offset %r12, -56\n"
      "call *%rcx\n"
      "pop %rbx\n"
      ".cfi_restore_state\n"
      "ret\n");
}
#endif

}  // namespace

std::size_t unwind([[maybe_unused]] const Context& context, std::span<std::uintptr_t> frames) noexcept {
  Walk walk{frames, true};
#if defined(__x86_64__)
  if (const auto* saved = static_cast<const char*>(context.resume_point))
    walk_from(take_frame, &walk, saved + Switcher::saved_frame_size(), _Unwind_Backtrace);
#endif
  if (walk.count == 0) return 0;
  std::shift_left(frames.begin(), frames.begin() + static_cast<std::ptrdiff_t>(walk.count), 1);  // walk_from
  return walk.count - 1;
}

std::size_t unwind_interrupted(std::span<std::uintptr_t> frames) noexcept {
  Walk walk{frames, false};
  _Unwind_Backtrace(take_frame, &walk);
  return walk.count;
}

}  // namespace mt::detail
