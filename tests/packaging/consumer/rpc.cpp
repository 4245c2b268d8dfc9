// Serves and calls a gRPC service, so that it needs everything that both libraries link.

#include <clock.mt.h>
#include <sync_frame/sync_frame.h>

struct Clock : consumer::ClockService {
  mt::Result<consumer::Sound> Chime(const google::protobuf::Empty& /*request*/) const override {
    consumer::Sound sound;
    sound.set_text("hello over gRPC");
    return sound;
  }
};

int main() {
  mt::App app({"--listen", "127.0.0.1:0", "--workers", "1"});
  app.serve_grpc(Clock());
  app.start();
  return mt::run([&] {
    const consumer::ClockClient clock(app.address().to_string());
    fmt::print("{}\n", clock.Chime({}).value().text());
  });
}
