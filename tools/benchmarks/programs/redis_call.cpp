// The caller's CPU microseconds a GET: WIDTH micro-threads share one client, and each reads its own key.

#include <common/measure.h>
#include <common/runtimes.h>
#include <micro_thread/redis/client.h>

namespace bench {
namespace {

constexpr std::chrono::seconds get_timeout(10);

double modern(const Work& work) {
  return Modern::host([&] {
    const mt::redis::Client redis(fmt::format("redis://127.0.0.1:{}", work.port));
    return measure<Microseconds>(cpu_time, work, [&](std::size_t iterations) {
      Modern(work.width).run_all([&](std::size_t index) {
        const std::string key = fmt::format("key:{}", index);
        const std::string value = fmt::format("the value of {}", index);
        redis.call<void>("SET", key, value).value();
        for (std::size_t turn = 0; turn < iterations; ++turn)
          require(redis.call({"GET", key}, get_timeout).value().text() == value, "a reply is wrong");
      });
    });
  });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_program(argc, argv, {{"micro_thread", bench::modern}}); }
