// CPU nanoseconds a wake-up: WIDTH micro-threads each sleep 1-40 ms, ITERATIONS times.

#include <common/boost_fiber.h>
#include <common/measure.h>
#include <common/runtimes.h>

namespace bench {
namespace {

/// Scattered evenly over 1-40 ms, and the same for every contender.
std::chrono::milliseconds span_of(std::uint64_t serial) {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  std::uint64_t mixed = serial * golden_ratio;
  mixed = (mixed ^ (mixed >> 32U)) * golden_ratio;
  return std::chrono::milliseconds(1 + ((mixed >> 32U) % 40));
}

template <class Runtime>
double sleeps(const Work& work, auto sleep) {
  return measure_crowd<Runtime>(work, [&](std::size_t index) {
    for (std::size_t turn = 0; turn < work.iterations; ++turn)
      sleep(span_of((index * work.iterations) + turn));
  });
}

double micro_thread(const Work& work) {
  return sleeps<Modern>(work, [](auto span) { mt::sleep(span).value(); });
}

double boost_fiber(const Work& work) {
  return sleeps<BoostFiber>(work, [](auto span) { boost::this_fiber::sleep_for(span); });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  return run_program(argc, argv, {{"micro_thread", micro_thread}, {"boost_fiber", boost_fiber}});
}
