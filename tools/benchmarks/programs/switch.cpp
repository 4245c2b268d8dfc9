// CPU nanoseconds a switch: WIDTH micro-threads each yield ITERATIONS times.

#include <common/boost_fiber.h>
#include <common/measure.h>
#include <common/runtimes.h>

#include <cfenv>

namespace bench {
namespace {

template <class Runtime>
void yield_repeatedly(std::size_t iterations) {
  for (std::size_t turn = 0; turn < iterations; ++turn) Runtime::yield();
}

template <class Runtime>
double switches(const Work& work) {
  return measure_crowd<Runtime>(work,
                                [&](std::size_t /*index*/) { yield_repeatedly<Runtime>(work.iterations); });
}

/// One micro-thread has the sticky "inexact" flag. The others clear theirs, in case they inherited it.
double switches_after_division(const Work& work) {
  return measure_crowd<Modern>(work, [&, started = std::size_t{0}](std::size_t /*index*/) mutable {
    std::feclearexcept(FE_ALL_EXCEPT);
    if (++started == work.width) {
      volatile double third = 1;
      third = third / 3;
    }
    yield_repeatedly<Modern>(work.iterations);
  });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  return run_program(argc, argv,
                     {{"micro_thread", switches<Modern>},
                      {"micro_thread_fp", switches_after_division},
                      {"classic", switches<Classic>},
                      {"boost_fiber", switches<BoostFiber>}});
}
