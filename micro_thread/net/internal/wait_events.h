#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>

#include <cstdint>

namespace mt::detail {

/// Parks until a descriptor of the user's has one of the epoll `events`, an error or a hang-up, and returns
/// which. It trusts no earlier registration, as the number may have been closed and reused since.
[[nodiscard]] Result<std::uint32_t> wait_events(int fd, std::uint32_t events, Deadline deadline,
                                                const char* step);

}  // namespace mt::detail
