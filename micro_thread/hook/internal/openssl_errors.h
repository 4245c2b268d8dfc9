#pragma once

// OpenSSL keeps one queue of errors for each thread. These give each micro-thread its own. They do nothing in
// a program that does not link OpenSSL.

namespace mt::detail {
struct MicroThread;
}  // namespace mt::detail

#pragma GCC visibility push(hidden)

namespace mt::detail::hook {

/// Empties the queue, and keeps what was in it for `thread`, unless that has ended.
void put_away_openssl_errors(const MicroThread& thread) noexcept;
void bring_back_openssl_errors(const MicroThread& thread) noexcept;
[[nodiscard]] bool keeps_openssl_errors() noexcept;

}  // namespace mt::detail::hook

#pragma GCC visibility pop
