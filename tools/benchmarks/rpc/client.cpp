// Our client in the gRPC scenarios: SCENARIO WIDTH ITERATIONS PORT. It prints its CPU microseconds a call or
// a message.

#include <bench.mt.h>
#include <common/measure.h>
#include <common/runtimes.h>
#include <common/sockets.h>
#include <rpc/work.h>

namespace bench {
namespace {

/// `width` micro-threads share a `Client`, and each runs `repeat(client, iterations)`.
template <class Client>
double measure_callers(const Work& work, auto repeat) {
  return Modern::host([&] {
    const Client client(mt::grpc::Channel(mt::Endpoint(backend_address(work.port)).to_string()));
    return measure<Microseconds>(cpu_time, work, [&](std::size_t iterations) {
      Modern(work.width).run_all([&](std::size_t /*caller*/) { repeat(client, iterations); });
    });
  });
}

double unary_calls(const Work& work) {
  return measure_callers<helloworld::GreeterClient>(work, [](const auto& greeter, std::size_t calls) {
    helloworld::Person person;
    for (std::size_t call = 0; call < calls; ++call) {
      set_unique_name(*person.mutable_name());
      check_greeting(greeter.SayHello(person, call_timeout).value().message(), person.name());
    }
  });
}

template <std::size_t Size>
double streams(const Work& work) {
  return measure_callers<helloworld::MirrorClient>(work, [](const auto& mirror, std::size_t messages) {
    auto stream = mirror.Echo(stream_timeout).value();
    Chunks chunks(Size, messages);
    auto writer = mt::spawn([&] {
                    for (helloworld::Chunk request; !chunks.all_sent();) {
                      chunks.fill(*request.mutable_data());
                      if (!stream.write(request)) break;  // The reader learns why.
                    }
                    stream.close_write();
                  }).value();
    for (helloworld::Chunk reply; stream.read(reply);) chunks.check(reply.data());
    stream.status().value();
    chunks.check_end();
  });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  return run_program(argc, argv,
                     {{"grpc_call", unary_calls},
                      {"grpc_stream", streams<message_size>},
                      {"grpc_stream_large", streams<large_message_size>}});
}
