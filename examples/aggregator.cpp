// Answers `GET /lookup/KEY` with what Redis, a TCP backend and a UDP backend say about KEY within a budget.
// echo_server will do for both backends:
//
//   redis-server --bind 127.0.0.1 &
//   echo_server &
//   aggregator --config examples/aggregator.toml &
//   curl localhost:8080/lookup/hello

#include <micro_thread/redis/client.h>
#include <sync_frame/sync_frame.h>

#include <nlohmann/json.hpp>

using namespace std::chrono_literals;
using Json = nlohmann::ordered_json;

namespace {

// Each of these parks only its own micro-thread.

mt::Result<Json> ask_redis(const mt::redis::Client& redis, std::string_view key) {
  const auto value = redis.call<std::optional<std::string>>("GET", key);
  if (!value) return value.error();
  return *value ? Json(**value) : Json();
}

mt::Result<Json> ask_tcp(const mt::Endpoint& backend, std::string_view key) {
  const mt::Framing framing = mt::framing::u32_be();
  const auto reply = mt::tcp_sendrcv(backend, framing.encode(key).value(), framing, {}, {.idempotent = true});
  if (!reply) return reply.error();
  return Json(framing.body(*reply));
}

mt::Result<Json> ask_udp(const mt::Endpoint& backend, std::string_view key) {
  const auto reply = mt::udp_sendrcv(backend, key);
  if (!reply) return reply.error();
  return Json(reply->view());
}

Json describe(const mt::Result<Json>& outcome) {
  if (outcome) return {{"value", *outcome}};
  mt::log::debug("{}", outcome.error());  // It names the backend, which is not the client's business.
  // At the deadline, the group cancels the calls that have not yet timed out by themselves.
  const bool late = outcome.failed_with(mt::Errc::timed_out) || outcome.failed_with(mt::Errc::cancelled);
  return {{"error", late ? "late" : "failed"}};
}

mt::Endpoint address(std::string_view text) { return mt::Endpoint::parse(text).value(); }

}  // namespace

int main(int argc, char** argv) {
  mt::App app(argc, argv);
  const auto redis = app.setting<mt::Endpoint>("redis", address("127.0.0.1:6379"), "Where Redis is");
  const auto tcp = app.setting<mt::Endpoint>("tcp_backend", address("127.0.0.1:9000"), "It takes frames");
  const auto udp = app.setting<mt::Endpoint>("udp_backend", address("127.0.0.1:9000"), "It takes datagrams");
  const auto budget = app.setting<mt::Duration>("budget", 100ms, "How long a request waits for the three");

  const auto options = [=] {
    return mt::redis::ClientOptions{.backend = {.addresses = {redis.get().to_string()}}};
  };
  const auto cache = app.per_worker([=] { return mt::redis::Client(options()); });
  app.on_reload([=] { cache->configure(options()).value(); });

  const auto lookup = [=](const mt::HttpRequest& request) -> mt::HttpResponse {
    const std::string& key = request.param("key");
    const mt::DeadlineScope deadline(budget.get());  // Binds every wait below.
    mt::TaskGroup<Json> calls;
    calls.spawn([&] { return ask_redis(*cache, key); });
    calls.spawn([&] { return ask_tcp(tcp.get(), key); });
    calls.spawn([&] { return ask_udp(udp.get(), key); });
    calls.wait_all();

    const Json answer{{"key", key},
                      {"redis", describe(calls[0])},
                      {"tcp", describe(calls[1])},
                      {"udp", describe(calls[2])}};
    // Bytes that are not UTF-8 become U+FFFD.
    return {.status = calls[0] || calls[1] || calls[2] ? 200 : 502,
            .headers = {{"Content-Type", "application/json"}},
            .body = answer.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n'};
  };
  app.serve_http({{"GET", "/lookup/{key}", lookup}});
  app.set_default("listen", "8080");
  return app.run();
}
