// Microseconds a TCP round trip: one caller makes ITERATIONS calls, one at a time. WIDTH is 1.

#include <common/round_trip.h>
#include <common/tcp_caller.h>
#include <micro_thread/sched/run.h>

namespace bench {
namespace {

double micro_thread(const Work& work) {
  return mt::run([&] { return round_trip(work, tcp_caller(work)); });
}

double epoll(const Work& work) {
  const Descriptor socket = connect_to_backend(SOCK_STREAM, work.port);
  Epoll poller;
  poller.watch(socket, nullptr);
  return round_trip(work, [&] {
    Request request;
    checked(send(socket.get(), request.data(), message_size, MSG_DONTWAIT | MSG_NOSIGNAL), "send");
    while (poller.wait(-1).empty()) {
    }
    ReplySpace reply;
    const ssize_t size = checked(recv(socket.get(), reply.data(), reply.size(), MSG_DONTWAIT), "recv");
    request.check({reply.data(), static_cast<std::size_t>(size)});
  });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  return run_program(argc, argv, {{"micro_thread", micro_thread}, {"epoll", epoll}});
}
