#pragma once

#include "calls.h"

namespace soak {

/// Calls one tier, Redis and PostgreSQL, in each of the ways that the library has.
class Caller {
 public:
  /// `multiplexed` is the percentage of calls that are frames on shared connections, the cheapest kind.
  Caller(const Tier& tier, std::uint64_t seed, unsigned multiplexed)
      : random(seed), multiplexed_(multiplexed), frames_(tier), web_(tier) {}

  [[nodiscard]] Checked call() {
    if (random() % 100 < multiplexed_) return frames_.multiplexed(random);
    const std::uint64_t way = random() % 100;
    if (way < 30) return web_.grpc(random);
    if (way < 35) return web_.grpc_stream(random);
    if (way < 50) return web_.http(random);
    if (way < 80) return stores_.redis(random);
    if (way < 82) return stores_.postgres(random);
    return frames_.alone(random);
  }

  Dice random;

 private:
  unsigned multiplexed_;
  FrameCalls frames_;
  WebCalls web_;
  StoreCalls stores_;
};

}  // namespace soak
