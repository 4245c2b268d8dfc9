// WIDTH blocking hiredis clients, as hooked micro-threads or as threads: CPU microseconds a command.

#include <common/measure.h>
#include <common/runtimes.h>
#include <hiredis/hiredis.h>
#include <micro_thread/hook/hook.h>

#include <thread>

namespace bench {
namespace {

using Connection = std::unique_ptr<redisContext, void (*)(redisContext*)>;

std::vector<Connection> connect_all(const Work& work) {
  std::vector<Connection> connections;
  while (connections.size() != work.width) {
    const Connection& made = connections.emplace_back(redisConnect("127.0.0.1", work.port), redisFree);
    require(made && made->err == 0 && redisSetTimeout(made.get(), {10, 0}) == REDIS_OK, "cannot reach Redis");
  }
  return connections;
}

void echo_repeatedly(redisContext& connection, std::size_t iterations) {
  for (std::size_t turn = 0; turn < iterations; ++turn) {
    const std::string text = fmt::format("{} {}", connection.fd, turn);
    const std::unique_ptr<redisReply, void (*)(void*)> reply(
        static_cast<redisReply*>(redisCommand(&connection, "ECHO %s", text.c_str())), freeReplyObject);
    require(reply && reply->type == REDIS_REPLY_STRING && reply->str == text, "a reply is wrong or missing");
  }
}

double hooked(const Work& work) {
  return Modern::host([&] {
    const mt::HookScope hooks;
    const std::vector<Connection> connections = connect_all(work);
    return measure<Microseconds>(cpu_time, work, [&](std::size_t iterations) {
      Modern(work.width).run_all([&](std::size_t index) {
        echo_repeatedly(*connections[index], iterations);
      });
    });
  });
}

double threads(const Work& work) {
  const std::vector<Connection> connections = connect_all(work);
  return measure<Microseconds>(cpu_time, work, [&](std::size_t iterations) {
    std::vector<std::jthread> clients;
    clients.reserve(connections.size());
    for (const Connection& connection : connections)
      clients.emplace_back(echo_repeatedly, std::ref(*connection), iterations);
  });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, {{"micro_thread", bench::hooked}, {"threads", bench::threads}});
}
