#pragma once

// The contenders of the frames scenarios. Each plays ITERATIONS frames of the game in examples/game, with
// WIDTH workers, and gives a percentile of the frame times in milliseconds.

#include <common/cpus.h>
#include <common/program.h>
#include <game/game.h>

namespace bench {

template <std::size_t Percent>
class Frames {
 public:
  static int run(int argc, char** argv) {
    return run_program(argc, argv,
                       {{"micro_thread", shared<mt::WakePolicy::latency>},
                        {"frugal", shared<mt::WakePolicy::frugal>},
                        {"dedicated", dedicated}});
  }

 private:
  static constexpr std::size_t warm_up_frames = 3;

  template <mt::WakePolicy Wake>
  static double shared(const Work& work) {
    return play(work, {.workers = {.count = work.width, .pin = true}, .wake = Wake}, {});
  }

  /// The best placement by hand: the heaviest service has a CPU to itself, and the rest share the other.
  static double dedicated(const Work& work) {
    const auto cpus = two_cpus();
    return play(work, {.workers = {.count = work.width, .cpus = {cpus[game::particles]}}}, cpus);
  }

  static double play(const Work& work, const mt::ServicesOptions& options, std::span<const int> heavy_cpus) {
    return mt::run([&] {
      const auto services = mt::Services::start(options).value();
      game::Game game(services, heavy_cpus);
      for (std::size_t frame = 0; frame < warm_up_frames; ++frame) game.play_frame();
      std::vector<game::Frame> frames(work.iterations);
      for (game::Frame& frame : frames) frame = game.play_frame();
      return percentile_ms(frames, &game::Frame::time, Percent);
    });
  }
};

}  // namespace bench
