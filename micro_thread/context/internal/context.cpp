// The only file that sees Boost.Context. It uses the raw fcontext calls: Boost's fiber class keeps the
// exception state in some versions and not in others, and tears a stack down by throwing.

#include <micro_thread/context/internal/context.h>

#include <cxxabi.h>
#include <micro_thread/base/internal/thread_local.h>
#include <micro_thread/context/internal/checkers.h>

#include <array>
#include <boost/context/detail/fcontext.hpp>
#include <utility>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace mt::detail {
namespace {

namespace fcontext = boost::context::detail;

MT_THREAD_LOCAL Switcher* this_switcher = nullptr;

// Stack tops would all fall on the same cache sets, so first frames start at these offsets below them.
constexpr std::size_t offset_step = 128;
constexpr std::size_t offsets = stack_stagger / offset_step;

std::size_t offset_of(const Stack& stack) noexcept {
  return reinterpret_cast<std::uintptr_t>(stack.bottom) / 4096 % offsets * offset_step;
}

#if defined(__x86_64__)
using JumpFunction = fcontext::transfer_t (*)(fcontext::fcontext_t, void*);

/// jump_fcontext is entered by a call and left by a jump. That shifts the processor's return predictor by
/// one, and every later return of the resumed context is mispredicted. Entering by a jump keeps it in step.
[[gnu::naked, gnu::noinline, gnu::no_instrument_function]] void balanced_jump(
    void* /*to*/, Context* /*from*/, JumpFunction /*boost_jump*/) noexcept {
  asm("lea 1f(%rip), %rax\n"
      "push %rax\n"
      "jmp *%rdx\n"
      "1: mov %rax, (%rdx)\n"  // The context that we came from now resumes at %rax.
      "ret\n");
}
#endif

}  // namespace

struct ContextStart {
  static void run(fcontext::transfer_t transfer) noexcept {
    Switcher& switcher = *this_switcher;
    static_cast<Context*>(transfer.data)->resume_point = transfer.fctx;
    if (switcher.sanitized_) switcher.sanitized_arrival(nullptr);
    *switcher.exceptions_ = {};
    switcher.reset_floating_point();
    switcher.entry_(*switcher.starting_);
  }
};

Switcher::Switcher(Context& root, Entry entry) noexcept
    : exceptions_(reinterpret_cast<ExceptionState*>(abi::__cxa_get_globals())),
      entry_(entry),
      sanitized_(under_asan() || under_tsan()) {
  this_switcher = this;
  root.stack = Stack::of_this_thread();
  if (under_tsan()) root.sanitizer_state = __tsan_get_current_fiber();
#if defined(__x86_64__)
  // Boost's jump reloads MXCSR, which stalls some processors if its sticky flags differ from the current
  // ones. Ordinary arithmetic only ever raises "inexact", so every context has that raised from the start.
  first_mxcsr_ = _mm_getcsr() | _MM_EXCEPT_INEXACT;
  asm volatile("fnstcw %0" : "=m"(first_x87_control_));
#endif
  reset_floating_point();
}

void Switcher::prepare(Context& context) noexcept {
  starting_ = &context;
  const Stack& stack = context.stack;
  const std::size_t offset = offset_of(stack);
  if (sanitized_) [[unlikely]] {
    if (under_asan()) __asan_unpoison_memory_region(stack.bottom, stack.size);
    if (under_tsan()) context.sanitizer_state = __tsan_create_fiber(0);
  }
  context.resume_point =
      fcontext::make_fcontext(stack.top() - offset, stack.size - offset, ContextStart::run);
}

std::size_t Switcher::saved_frame_size() noexcept {
  alignas(16) std::array<char, 512> stack;
  char* top = stack.data() + stack.size();
  return static_cast<std::size_t>(
      top - static_cast<char*>(fcontext::make_fcontext(top, stack.size(), ContextStart::run)));
}

void Switcher::prefetch(const Context& context) noexcept {
  constexpr std::ptrdiff_t reach = 2560;  // About the frames of a pooled call.
  const char* top = context.stack.top() - offset_of(context.stack);
  const char* line = context.resume_point != nullptr ? static_cast<char*>(context.resume_point) : top - reach;
  for (const char* end = std::min(top, line + reach); line < end; line += 64) __builtin_prefetch(line);
}

void Switcher::jump(void* resume_point, Context* from) noexcept {
#if defined(__x86_64__)
  balanced_jump(resume_point, from, fcontext::jump_fcontext);
#else
  const fcontext::transfer_t transfer = fcontext::jump_fcontext(resume_point, from);
  static_cast<Context*>(transfer.data)->resume_point = transfer.fctx;
#endif
}

void Switcher::sanitized_jump(Context& from, Context& to, bool last) noexcept {
  void* const resume_point = to.resume_point;
  if (under_asan())
    __sanitizer_start_switch_fiber(last ? nullptr : &from.sanitizer_state, to.stack.bottom, to.stack.size);
  if (under_tsan()) {
    if (last) finished_tsan_fiber_ = from.sanitizer_state;
    __tsan_switch_to_fiber(to.sanitizer_state, 0);
  }
  // Not through jump(): TSan would put its frame on the shadow stack of the wrong fiber.
  const fcontext::transfer_t transfer = fcontext::jump_fcontext(resume_point, &from);
  static_cast<Context*>(transfer.data)->resume_point = transfer.fctx;
  sanitized_arrival(from.sanitizer_state);
}

void Switcher::sanitized_arrival(void* fake_stack) noexcept {
  if (under_asan()) __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
  if (finished_tsan_fiber_ != nullptr) __tsan_destroy_fiber(std::exchange(finished_tsan_fiber_, nullptr));
}

[[gnu::no_sanitize_address]] void Switcher::keep_for_leak_checker(const Context& context) noexcept {
  const auto* lowest = static_cast<const char*>(context.resume_point);
  if (__lsan_register_root_region == nullptr || lowest < context.stack.bottom || lowest > context.stack.top())
    return;
  __lsan_register_root_region(lowest, static_cast<std::size_t>(context.stack.top() - lowest));
  if (!under_asan()) return;
  // ASan may have moved frames to a fake stack, which the real one points into.
  for (auto* word = static_cast<void**>(context.resume_point); static_cast<void*>(word) < context.stack.top();
       ++word) {
    void* begin = nullptr;
    void* end = nullptr;
    if (__asan_addr_is_in_fake_stack(context.sanitizer_state, *word, &begin, &end) == nullptr) continue;
    __lsan_register_root_region(
        begin, static_cast<std::size_t>(static_cast<char*>(end) - static_cast<char*>(begin)));
  }
}

}  // namespace mt::detail
