#include <micro_thread/sched/internal/debugger.h>

#include <fmt/format.h>
#include <micro_thread/sched/internal/micro_thread.h>

extern "C" {
/// Words of the form `name=number`.
[[gnu::used, gnu::visibility("default")]] char mt_debug_layout[256];
}

namespace mt::detail {

void publish_debug_layout(DebugEntry* const& first) noexcept {
  if (mt_debug_layout[0] != '\0') return;
  const MicroThread thread;
  const auto offset = [&](const auto& member) {
    return reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(&thread);
  };
  fmt::format_to_n(mt_debug_layout, sizeof mt_debug_layout - 1,
                   "first={} saved_frame={} older={} parent={} id={} state={} name={} name_size={} "
                   "waiting_in={} resume_point={}",
                   reinterpret_cast<std::uintptr_t>(&first), Switcher::saved_frame_size(),
                   offset(thread.older), offset(thread.spawner), offset(thread.id), offset(thread.state),
                   offset(thread.name_bytes), offset(thread.name_size), offset(thread.waiting_in),
                   offset(thread.resume_point));
}

}  // namespace mt::detail
