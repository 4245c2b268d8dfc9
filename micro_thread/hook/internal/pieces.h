#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <span>

#pragma GCC visibility push(hidden)

namespace mt::detail::hook {

/// A caller's buffers. Look into them only once the kernel has found the list to be sound.
using Pieces = std::span<const iovec>;

/// What is left, after `done` bytes in all, of the buffer that they end in. Empty only at the very end.
[[nodiscard]] inline iovec next_piece(Pieces pieces, std::size_t done) noexcept {
  for (const iovec& piece : pieces) {
    if (done < piece.iov_len) return {static_cast<char*>(piece.iov_base) + done, piece.iov_len - done};
    done -= piece.iov_len;
  }
  return {};
}

}  // namespace mt::detail::hook

#pragma GCC visibility pop
