#pragma once

namespace mt::detail {

/// A number that changes in the child of each `fork`. State stamped with an older one is the parent's.
[[nodiscard]] unsigned fork_epoch() noexcept;

}  // namespace mt::detail
