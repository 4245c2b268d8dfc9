// Switches stacks, formats text and uses a socket, so that it needs everything the library links.

#include <micro_thread/micro_thread.h>

int main() {
  return mt::run([] {
    const mt::DeadlineScope limit(std::chrono::seconds(30));
    mt::Listener listener = mt::listen(mt::Endpoint::parse("127.0.0.1:0").value()).value();
    const auto greet = [&] { listener.accept().value().write_all("hello from a micro-thread\n").value(); };
    const mt::Task<> server = mt::spawn(greet).value();

    mt::Stream stream = mt::connect(listener.local()).value();
    mt::FrameReader reader(stream, mt::framing::line());
    fmt::print("{}", reader.next().value());
  });
}
