// KiB of resident memory and page tables for each of WIDTH parked micro-threads. ITERATIONS is 1.

#include <common/check.h>
#include <common/memory.h>
#include <common/program.h>
#include <micro_thread/micro_thread.h>

namespace bench {
namespace {

double park_all(std::size_t count) {
  mt::Event release;
  std::size_t parked = 0;
  std::size_t released = 0;
  const auto wait = [&] {
    ++parked;
    if (release.wait()) ++released;
    --parked;
  };

  const auto weigh = [&] {
    const std::size_t before = footprint_kib();
    for (std::size_t index = 0; index < count; ++index) mt::spawn_detached(wait).value();
    mt::yield();
    require(parked == count, "not every micro-thread is parked");
    const std::size_t growth = footprint_kib() - before;

    release.set();
    mt::yield();
    require(released == count, "not every micro-thread woke up");
    return static_cast<double>(growth) / static_cast<double>(count);
  };
  return mt::run(weigh, {.stack_size = std::size_t{128} * 1024, .max_micro_threads = count});
}

double micro_thread(const Work& work) {
  require(work.iterations == 1, "ITERATIONS must be 1");
  require(kib_in("/proc/meminfo", "MemAvailable:") > 5 * work.width,
          "it needs 5 KiB of free memory for each");
  return park_all(work.width);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, {{"micro_thread", bench::micro_thread}});
}
