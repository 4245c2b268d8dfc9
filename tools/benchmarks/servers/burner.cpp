// The server of the overload scenario: an echo whose handler burns 1 ms of CPU. A request that it cannot
// answer within 100 ms gets a frame with no body.

#include <game/game.h>
#include <sync_frame/sync_frame.h>

int main(int argc, char** argv) {
  using namespace std::chrono_literals;
  const auto burn = [](mt::Request& request) {
    game::compute(1ms);
    return request.bytes();
  };
  const auto refuse = [](const mt::Request&, const mt::Error&) { return mt::Buffer(std::string(4, '\0')); };

  mt::App app(argc, argv);
  app.serve_tcp(mt::framing::u32_be(), burn, {.refusal = refuse});
  app.set_default("timeouts.request", "100ms");
  return app.run();
}
