#include <micro_thread/sched/internal/size_class.h>

#include <cerrno>
#include <new>

namespace mt::detail {
namespace {

// Each costs a system call, and no micro-thread runs meanwhile.
constexpr std::size_t trims_at_once = 256;

}  // namespace

Result<void> SizeClass::check_size(std::size_t stack_size) noexcept {
  const Error bad = Error::from_errno(EINVAL, "size a stack");
  if (stack_size < smallest_stack) return bad.with_reason("too small").with_limit(smallest_stack);
  if (stack_size > largest_stack) return bad.with_reason("too large").with_limit(largest_stack);
  return {};
}

SizeClass::SizeClass(std::size_t stack_size, MicroThread*& newest)
    : stack_size_(stack_size), newest_(newest), arena_(stack_size + stack_stagger) {}

Result<void> SizeClass::warm_up(std::size_t count) try {
  while (warm_count_ < count) {
    if (cold_ != nullptr) {
      put(*std::exchange(cold_, cold_->next));
      continue;
    }
    const Result<Stack> stack = arena_.allocate();
    if (!stack) return stack.error();
    MicroThread& thread = all_.emplace_back();
    thread.stack = *stack;
    thread.size_class = this;
    thread.older = std::exchange(newest_, &thread);
    put(thread);
  }
  return {};
} catch (const std::bad_alloc&) {
  return Error::from_errno(ENOMEM, "spawn");
}

bool SizeClass::trim(std::size_t keep) noexcept {
  for (std::size_t done = 0; untouched_ > 0 && warm_count_ > keep; ++done) {
    if (done == trims_at_once) return false;
    --untouched_;
    MicroThread& thread = take();
    thread.stack.release_pages();
    thread.next = std::exchange(cold_, &thread);
  }
  untouched_ = warm_count_;
  return true;
}

}  // namespace mt::detail
