#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>
#include <poll.h>

#include <cstdint>
#include <optional>
#include <span>

namespace mt::detail {

enum class Wake : std::uint8_t;

/// Parks until a descriptor of the user's has one of the epoll `events`, an error or a hang-up, and returns
/// which. It trusts no earlier registration, as the number may have been closed and reused since.
[[nodiscard]] Result<std::uint32_t> wait_events(int fd, std::uint32_t events, Deadline deadline,
                                                const char* step);

struct AnyWake {
  Wake wake;
  bool first_is_lost;  ///< The first descriptor was closed meanwhile, so its number may be another file's.
};

/// Parks a micro-thread once, until any of `wanted` has an event. Negative descriptors and regular files are
/// skipped. Nothing if one cannot be watched.
[[nodiscard]] std::optional<AnyWake> wait_any(std::span<const pollfd> wanted, Deadline deadline,
                                              const char* step) noexcept;

/// Ends this scheduler's `wait_any` calls on a range of numbers that are being closed. epoll would drop them
/// in silence.
void evict_waiters(unsigned first, unsigned last) noexcept;

}  // namespace mt::detail
