// KiB of resident memory and page tables for each of WIDTH services that never get mail, its handle included.
// It fails if they use CPU. ITERATIONS is 1.

#include <common/measure.h>
#include <common/memory.h>
#include <micro_thread/micro_thread.h>

#include <thread>

namespace bench {
namespace {

constexpr std::chrono::microseconds idle_span = std::chrono::milliseconds(200);

double micro_thread(const Work& work) {
  require(work.iterations == 1, "ITERATIONS must be 1");
  const auto services = mt::Services::start({.workers = {.count = 2}}).value();

  const std::size_t before = footprint_kib();
  std::vector<mt::Service<std::uint64_t>> handles;
  handles.reserve(work.width);
  const auto add_up = [sum = std::uint64_t{0}](std::uint64_t value) mutable { sum += value; };
  while (handles.size() < work.width) handles.push_back(services.spawn<std::uint64_t>(add_up).value());

  const auto start = cpu_time();
  std::this_thread::sleep_for(idle_span);
  require(cpu_time() - start < idle_span / 100, "the idle services used over 1% of a CPU");
  return static_cast<double>(footprint_kib() - before) / static_cast<double>(work.width);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, {{"micro_thread", bench::micro_thread}});
}
