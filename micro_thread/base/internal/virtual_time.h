#pragma once

#include <micro_thread/base/deadline.h>

namespace mt::detail {

/// Makes `now()` on this thread read `*time`. Null returns to the real clock.
void use_virtual_time(const TimePoint* time) noexcept;

}  // namespace mt::detail
