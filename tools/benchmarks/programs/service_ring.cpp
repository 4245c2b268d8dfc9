// CPU nanoseconds a message: a token goes ITERATIONS times round WIDTH services, which share one worker.

#include <common/measure.h>
#include <micro_thread/micro_thread.h>

namespace bench {
namespace {

double micro_thread(const Work& work) {
  mt::Event home;
  std::vector<mt::Service<std::size_t>> ring;
  const auto services = mt::Services::start({.workers = {.count = 1}}).value();
  for (std::size_t place = 0; place < work.width; ++place) {
    const auto pass_on = [&, next = (place + 1) % work.width](std::size_t hops_left) {
      if (hops_left == 1) return home.set();
      ring[next].try_send(hops_left - 1).value();
    };
    ring.push_back(services.spawn<std::size_t>(pass_on).value());
  }
  return mt::run([&] {
    return measure<Nanoseconds>(cpu_time, work, [&](std::size_t laps) {
      home.reset();
      ring.front().try_send(laps * work.width).value();
      home.wait().value();
    });
  });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, {{"micro_thread", bench::micro_thread}});
}
