// Microseconds a round trip: one pinned process makes ITERATIONS 8-byte calls to another, one at a time.
// WIDTH is 1.

#include <common/round_trip.h>
#include <micro_thread/micro_thread.h>

#include <bit>

namespace bench {
namespace {

void serve(const mt::ProcessMailbox& calls) {
  auto receiver = calls.open_receiver().value();
  while (auto call = receiver.receive()) call->reply(call->bytes()).value();
}

double call_repeatedly(const Work& work, const mt::ProcessMailbox& calls) {
  const auto sender = calls.open_sender().value();
  return round_trip(work, [&, serial = std::uint64_t{0}]() mutable {
    const auto bytes = std::bit_cast<std::array<char, sizeof serial>>(++serial);
    const std::string_view request(bytes.data(), bytes.size());
    require(sender.call(request, std::chrono::seconds(5)).value() == request, "wrong reply");
  });
}

double micro_thread(const Work& work) {
  constexpr std::size_t caller = 0;
  const auto calls = mt::ProcessMailbox::create().value();
  const auto figures = mt::ProcessMailbox::create().value();
  const auto body = [&](const mt::ChildContext& child) {
    if (child.index == caller) {
      const std::string figure = fmt::to_string(call_repeatedly(work, calls));
      figures.open_sender().value().send(figure).value();
    } else {
      serve(calls);
    }
    return 0;
  };
  auto children = mt::SchedulerProcesses::start(body, {.count = 2, .pin = true}).value();
  const mt::ProcessEnd end = children.wait(caller).value();
  require(end.signal == 0 && end.exit_code == 0, "the caller failed");
  return std::stod(std::string(figures.open_receiver().value().try_receive().value().bytes()));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, {{"micro_thread", bench::micro_thread}});
}
