// The caller's CPU microseconds a query: WIDTH micro-threads, with as many connections, each select one
// random row of pgbench's after another.

#include <common/measure.h>
#include <common/runtimes.h>
#include <micro_thread/postgres/pool.h>

#include <random>

namespace bench {
namespace {

constexpr std::chrono::seconds query_timeout(10);
constexpr int accounts = 100'000;

double modern(const Work& work) {
  return Modern::host([&] {
    const mt::postgres::Pool db({
        .url = fmt::format(
            "host=127.0.0.1 port={} user=bench dbname=postgres sslmode=disable gssencmode=disable",
            work.port),
        .max_connections = work.width,
    });
    return measure<Microseconds>(cpu_time, work, [&](std::size_t iterations) {
      Modern(work.width).run_all([&](std::size_t index) {
        std::minstd_rand random(index + 1);
        for (std::size_t turn = 0; turn < iterations; ++turn) {
          const int id = static_cast<int>(random() % accounts) + 1;
          const auto rows =
              db.query({"SELECT aid, abalance FROM pgbench_accounts WHERE aid = $1", id}, query_timeout);
          require(rows.value().one<int, int>().value() == std::tuple(id, 0), "a row is wrong");
        }
      });
    });
  });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_program(argc, argv, {{"micro_thread", bench::modern}}); }
