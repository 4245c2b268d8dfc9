#include <micro_thread/sched/internal/micro_thread.h>

#include <algorithm>

namespace mt::detail {

Description::Description(const MicroThread& thread) noexcept {
  const MicroThread* named = &thread;
  while (named != nullptr && named->name_size == 0)
    named = named->scope != nullptr ? named->scope->owner() : nullptr;
  char* end = fmt::format_to(text_.data(), "micro-thread {}", thread.id);
  if (named != nullptr)
    end = fmt::format_to(end, " {}\"{}\"", named == &thread ? "" : "under ", named->name());
  std::replace_if(text_.data(), end, [](unsigned char c) { return c < 0x20 || c == 0x7f; }, '?');
  size_ = static_cast<std::size_t>(end - text_.data());
}

}  // namespace mt::detail
