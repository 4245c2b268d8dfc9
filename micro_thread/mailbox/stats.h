#pragma once

#include <cstddef>
#include <cstdint>

namespace mt {

/// The counters of a mailbox.
struct MailboxStats {
  std::size_t length = 0;      ///< Messages in the mailbox now.
  std::size_t high_water = 0;  ///< The most that there have been.
  std::uint64_t accepted = 0;  ///< Messages that went in.
  std::uint64_t refused = 0;   ///< Sends that failed: full, closed, too large, timed out or cancelled.
};

}  // namespace mt
