#pragma once

#include <micro_thread/net/internal/io_call.h>

#include <memory>
#include <span>

struct io_uring;  // NOLINT(readability-identifier-naming): liburing's

namespace mt::detail {

/// io_uring, used only to make many non-blocking calls in one system call. They all finish inside it, so the
/// kernel keeps no pointer to a stack and there is never anything to cancel.
class Ring {
 public:
  static constexpr std::size_t capacity = 256;

  /// Null where io_uring is missing, forbidden or switched off.
  static std::unique_ptr<Ring> open();

  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring();

  /// Makes up to `capacity` calls and stores their results. Returns how many, from the front, were made.
  /// If that is not all, the ring is of no more use.
  [[nodiscard]] std::size_t make(std::span<IoCall* const> calls) noexcept;

 private:
  explicit Ring(io_uring* ring) noexcept : ring_(ring) {}

  [[maybe_unused]] io_uring* ring_;
};

}  // namespace mt::detail
