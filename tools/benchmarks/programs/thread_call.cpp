// Microseconds a round trip: one pinned thread makes ITERATIONS calls to another, one at a time. WIDTH is 1.

#include <common/cpus.h>
#include <common/round_trip.h>
#include <common/two_threads.h>

namespace bench {
namespace {

using Echo = mt::Call<std::uint64_t, std::uint64_t>;

void answer(Echo& call) { call.reply(call.request); }

double call_repeatedly(const Work& work, const mt::Address<Echo>& callee) {
  return round_trip(work, [&, serial = std::uint64_t{0}]() mutable {
    ++serial;
    require(callee.call(serial, std::chrono::seconds(5)).value() == serial, "wrong reply");
  });
}

double micro_thread(const Work& work) {
  mt::Mailbox<Echo> mailbox;
  const auto serve = [&] {
    while (auto call = mailbox.receive()) answer(*call);
  };
  return on_two_threads([&] { return call_repeatedly(work, mailbox.address()); }, serve);
}

double service(const Work& work) {
  const auto cpus = two_cpus();
  const auto caller = mt::SchedulerThreads::start({.cpus = {cpus[0]}}).value();
  const auto services = mt::Services::start({.workers = {.cpus = {cpus[1]}}}).value();
  const auto callee = services.spawn<Echo>(answer).value();
  return caller.run_on(0, [&] { return call_repeatedly(work, callee); }).value();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  return run_program(argc, argv, {{"micro_thread", micro_thread}, {"service", service}});
}
