#pragma once

// What a ProcessMailbox keeps in shared memory. There is no lock in it: each word says who writes it, and
// one store or swap makes each change, so a process may die between any two instructions.

#include <atomic>
#include <cstdint>

namespace mt::detail {

using SharedWord = std::atomic<std::uint64_t>;
static_assert(SharedWord::is_always_lock_free);

/// Who receives. Each new receiver has the next epoch; `pid` is zero once it is known to be gone.
struct ReceiverId {
  std::uint32_t epoch = 0;
  std::int32_t pid = 0;

  bool operator==(const ReceiverId&) const = default;
};

struct alignas(64) SharedHeader {
  alignas(8) std::atomic<ReceiverId> receiver;
  /// The receiver's: odd while it sleeps. Senders never reset it, as one could die before it rings.
  SharedWord naps;
  SharedWord closed;
};

/// One sender's ring. The counts of bytes and of messages share a word, so that they change together.
struct SharedRing {
  struct Mark {
    std::uint32_t bytes = 0;
    std::uint32_t messages = 0;

    bool operator==(const Mark&) const = default;
  };

  // The sender's.
  alignas(64) std::atomic<Mark> tail;
  SharedWord putting;  ///< Set from before it looks at `closed` until its message is in.
  SharedWord line_waits;
  SharedWord tickets;
  SharedWord accepted;
  SharedWord refused;
  SharedWord high_water;
  /// Set while a caller spins on `answers`. It looks at every reply slot afterwards, so no ring is needed.
  alignas(64) SharedWord is_watching;
  // The receiver's.
  alignas(64) std::atomic<Mark> head;
  alignas(64) SharedWord answers;
};

/// Precedes each message in a ring.
struct Record {
  std::uint32_t size = 0;
  std::uint32_t epoch = 0;   ///< The only receiver that may take this call.
  std::uint64_t ticket = 0;  ///< Zero for a plain message.
  std::uint64_t slot = 0;
  std::int64_t deadline = INT64_MAX;
};

/// Where one call's reply goes; its bytes follow. The sender makes it `waiting` and `free`, and the receiver
/// takes it from `waiting` through `writing` to an outcome.
struct alignas(64) SharedReply {
  enum State : std::uint8_t { free, waiting, writing, answered, dropped, oversized };

  static constexpr std::uint64_t word(std::uint64_t ticket, State state) noexcept {
    return ticket * 8 + state;
  }
  static constexpr State state_of(std::uint64_t word) noexcept { return static_cast<State>(word % 8); }

  SharedWord status;
  SharedWord epoch;
  SharedWord size;
  // The call's RequestContext, which the sender writes before `waiting`. Its values lie apart.
  SharedWord request_id;
  SharedWord context_size;  ///< And above its 32 bits, the trace's flags.
  SharedWord trace_high;
  SharedWord trace_low;
  SharedWord span;
};

}  // namespace mt::detail
