#include <micro_thread/postgres/pool.h>
#include <micro_thread/redis/client.h>
#include <micro_thread/sched/run.h>

int main() {
  mt::run([] {
    const mt::redis::Client cache({.backend = {.addresses = {"unix:/dev/null/redis"}}});
    const mt::postgres::Pool db("host=/dev/null/postgres");
    if (!cache.call("PING") && !db.query("SELECT $1", 1)) fmt::print("neither server is there\n");
  });
}
