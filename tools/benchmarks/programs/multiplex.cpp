// tcp_call's work over one multiplexed connection: the caller's CPU microseconds a call.

#include <common/fan_out_calls.h>
#include <common/id_codec.h>
#include <common/runtimes.h>
#include <common/tcp_caller.h>
#include <micro_thread/client/backend.h>

namespace bench {
namespace {

double multiplexed(const Work& work, mt::Codec codec) {
  require(work.width <= 256, "the backend has room for 256 calls on a connection");
  const mt::Backend backend(std::move(codec),
                            {.addresses = {mt::Endpoint(backend_address(work.port)).to_string()}});
  return measure_fan_out_calls<Modern>(work, [&] {
    const Request request;
    request.check(backend.call(request.view(), call_timeout).value());
  });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  return run_program(
      argc, argv,
      {{"micro_thread", [](const Work& work) { return multiplexed(work, id_codec()); }},
       {"ordered",
        [](const Work& work) { return multiplexed(work, {.framing = mt::framing::fixed(message_size)}); }},
       {"pooled", [](const Work& work) { return measure_fan_out_calls<Modern>(work, tcp_caller(work)); }}});
}
