#include <micro_thread/base/deadline.h>

#include <micro_thread/base/internal/thread_local.h>
#include <micro_thread/base/internal/virtual_time.h>

namespace mt {
namespace {
MT_THREAD_LOCAL const TimePoint* virtual_time = nullptr;
}  // namespace

void detail::use_virtual_time(const TimePoint* time) noexcept { virtual_time = time; }

TimePoint now() noexcept {
  return virtual_time != nullptr ? *virtual_time : std::chrono::steady_clock::now();
}

}  // namespace mt
