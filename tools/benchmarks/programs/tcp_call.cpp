// The caller's CPU microseconds a pooled TCP call: WIDTH/16 parents each fan out 16 calls, ITERATIONS times.

#include <common/fan_out_calls.h>
#include <common/floor.h>
#include <common/runtimes.h>
#include <common/tcp_caller.h>

namespace bench {
namespace {

template <class Runtime>
double modern(const Work& work) {
  return measure_fan_out_calls<Runtime>(work, tcp_caller(work));
}

double traced(const Work& work) {
  const mt::Trace trace = mt::Trace::start().value();
  return modern<Modern>(work);
}

double classic(const Work& work) {
  sockaddr_in backend = backend_address(work.port);
  return measure_fan_out_calls<Classic>(work, [&] {
    constexpr int length = message_size;
    Request request;
    ReplySpace reply;
    int size = std::ssize(reply);
    const int code = NS_MICRO_THREAD::mt_tcpsendrcv(&backend, request.data(), length, reply.data(), size,
                                                    call_timeout.count(),
                                                    [](void* /*bytes*/, int /*size*/) { return length; });
    checked(code, "mt_tcpsendrcv");
    request.check({reply.data(), static_cast<std::size_t>(size)});
  });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  return run_program(argc, argv,
                     {{"micro_thread", modern<Modern>},
                      {"classic", classic},
                      {"plain_calls", modern<PlainCalls>},
                      {"traced", traced},
                      {"floor", tcp_floor}});
}
