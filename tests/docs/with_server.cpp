// with_server redis|postgres COMMAND...: starts that server, and runs the command with its URL as one more
// argument.

#include <micro_thread/sched/run.h>

#include "postgres_server.h"
#include "redis_server.h"

namespace {

int run_with(servers::Command command, const std::string& url) {
  command.push_back(url);
  servers::ChildProcess child(std::move(command));
  const int status = child.wait();
  fmt::print("{}", child.output());
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  if (argc < 3) return 2;
  const bool is_redis = std::string_view(argv[1]) == "redis";
  if (!servers::find_program(is_redis ? "redis-server" : "initdb"))
    return std::getenv("MT_REQUIRE_SERVERS") != nullptr ? 1 : skipped;
  const servers::Command command(argv + 2, argv + argc);
  return mt::run([&] {
    return is_redis ? run_with(command, servers::RedisServer().url())
                    : run_with(command, servers::PostgresServer().address());
  });
}
