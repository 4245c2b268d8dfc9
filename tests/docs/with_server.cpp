// with_server redis|postgres PROGRAM: starts that server, and runs one of the manual's programs with its URL.

#include <micro_thread/sched/run.h>

#include "postgres_server.h"
#include "redis_server.h"

namespace {

int run_with(const char* program, const std::string& url) {
  servers::ChildProcess child({program, url});
  const int status = child.wait();
  fmt::print("{}", child.output());
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  if (argc != 3) return 2;
  const bool is_redis = std::string_view(argv[1]) == "redis";
  if (!servers::find_program(is_redis ? "redis-server" : "initdb"))
    return std::getenv("MT_REQUIRE_SERVERS") != nullptr ? 1 : skipped;
  return mt::run([&] {
    return is_redis ? run_with(argv[2], servers::RedisServer().url())
                    : run_with(argv[2], servers::PostgresServer().address());
  });
}
