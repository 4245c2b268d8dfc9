#pragma once

#include <random>

#include "protocol.h"

namespace soak {

/// What a wrong reply prints. The run's output is searched for it.
inline constexpr std::string_view wrong_reply = "WRONG REPLY";

struct Checked {
  bool answered = false;
  std::uint64_t calls = 1;  ///< This one, and those behind its reply.
};

/// Checks the outcome of a call, and prints `wrong_reply` if it is one.
[[nodiscard]] Checked check(const mt::Result<mt::Buffer>& reply, std::string_view request, const char* way);

/// Calls one tier in each of the ways that the library has. It belongs to one scheduler.
class Caller {
 public:
  /// `multiplexed` is the percentage of calls that go over shared TCP connections.
  Caller(std::vector<mt::Endpoint> peers, std::uint64_t seed, unsigned multiplexed);

  /// One call with a new nonce, under the micro-thread's deadline.
  [[nodiscard]] Checked call();

  std::mt19937_64 random;

 private:
  std::vector<mt::Endpoint> peers_;
  unsigned multiplexed_;
  mt::Backend streams_;
  mt::Backend datagrams_;
};

}  // namespace soak
