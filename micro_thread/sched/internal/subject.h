#pragma once

#include <cstdint>
#include <string>

namespace mt::detail {

/// What a wait counts as when a request's time is split.
enum class WaitClass : std::uint8_t { other, pool, backend };

struct WaitText {
  const char* operation = "";
  std::string subject{};
  const void* holder = nullptr;  ///< A lock's owner. It may be another scheduler's, so only compare it.
};

/// What a micro-thread waits on. It becomes text only for a report, on its scheduler, while the wait lasts.
struct Subject {
  struct Kind {
    WaitClass counts_as;
    void (*describe)(const void* object, WaitText& text);
  };

  /// Something that has only its address to tell it from others.
  static Subject at(const void* object) noexcept;
  static Subject mailbox(const std::string& name) noexcept;
  /// A mailbox whose reply is awaited.
  static Subject callee(const std::string& name) noexcept;

  [[nodiscard]] WaitClass counts_as() const noexcept {
    return kind != nullptr ? kind->counts_as : WaitClass::other;
  }

  const Kind* kind = nullptr;
  const void* object = nullptr;
};

}  // namespace mt::detail
