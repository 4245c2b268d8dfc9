// CPU nanoseconds a task: ITERATIONS fan-outs, each over WIDTH tasks that only count themselves.

#include <common/boost_fiber.h>
#include <common/measure.h>
#include <common/runtimes.h>

namespace bench {
namespace {

template <class Runtime>
double fan_outs(const Work& work) {
  return Runtime::host([&] {
    Runtime runtime(work.width);
    return measure<Nanoseconds>(cpu_time, work, [&](std::size_t iterations) {
      std::size_t ran = 0;
      for (std::size_t turn = 0; turn < iterations; ++turn)
        runtime.run_all([&](std::size_t /*index*/) { ++ran; });
      require(ran == iterations * work.width, "a task did not run");
    });
  });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  return run_program(argc, argv,
                     {{"micro_thread", fan_outs<Modern>},
                      {"classic", fan_outs<Classic>},
                      {"boost_fiber", fan_outs<BoostFiber>}});
}
