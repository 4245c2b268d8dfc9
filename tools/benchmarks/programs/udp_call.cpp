// The caller's CPU microseconds a matched UDP call: WIDTH/16 parents each fan out 16 calls, ITERATIONS times.

#include <common/fan_out_calls.h>
#include <common/floor.h>
#include <common/runtimes.h>
#include <common/sockets.h>

namespace bench {
namespace {

template <class Runtime>
double modern(const Work& work) {
  const mt::Endpoint backend(backend_address(work.port));
  return measure_fan_out_calls<Runtime>(work, [&] {
    const Request request;
    const auto matches = [&](std::string_view datagram) { return request.matches(datagram); };
    request.check(mt::udp_sendrcv(backend, request.view(), matches, call_timeout).value());
  });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  return run_program(
      argc, argv,
      {{"micro_thread", modern<Modern>}, {"plain_calls", modern<PlainCalls>}, {"floor", udp_floor}});
}
