// grpcio's client calls our server. What each test does is in stock/cases.py and stock/scenarios.py.

#include <micro_thread/http/client.h>

#include "routes.h"

namespace servers {
namespace {

class StockClientCase : public OnEachRoute {
 protected:
  static void expect_to_pass(std::string_view name) {
    mt::run([&] {
      const OurServer& server = shared<OurServer>();
      const Target target = has_proxy() ? shared<GrpcProxy>().target() : server.target(security());
      EXPECT_EQ(shared<StockClient>().start(target, name), "ok") << server.log();
    });
  }
};
RUN_ON_EACH_ROUTE(StockClientCase);

#define STOCK_CASE(name) \
  TEST_P(StockClientCase, name) { expect_to_pass(#name); }

STOCK_CASE(empty_unary)
STOCK_CASE(large_unary)
STOCK_CASE(client_compressed_unary)
STOCK_CASE(server_compressed_unary)
STOCK_CASE(client_streaming)
STOCK_CASE(client_compressed_streaming)
STOCK_CASE(server_streaming)
STOCK_CASE(server_compressed_streaming)
STOCK_CASE(ping_pong)
STOCK_CASE(empty_stream)
STOCK_CASE(custom_metadata)
STOCK_CASE(status_code_and_message)
STOCK_CASE(special_status_message)
STOCK_CASE(unimplemented_method)
STOCK_CASE(unimplemented_service)
STOCK_CASE(cancel_after_begin)
STOCK_CASE(cancel_after_first_response)
STOCK_CASE(timeout_on_sleeping_server)
// Not among gRPC's cases.
STOCK_CASE(status_details_and_trailers)

class AStockClient : public WithGrpcio {};

std::string try_scenario(std::string_view name, Security security = Security::plaintext) {
  return shared<StockClient>().start(shared<OurServer>().target(security), name);
}

TEST_F(AStockClient, NeedsItsCertificateWhereOneIsRequired) {
  mt::run([] {
    EXPECT_EQ(try_scenario("is_known_by_its_certificate", Security::mutual), "ok");
    EXPECT_EQ(
        shared<StockClient>().start({shared<OurServer>().address("mutual"), Security::tls}, "is_refused"),
        "ok");
  });
}

TEST_F(AStockClient, SeesTheRealCodeOfAFailureWithAMegabyteOfText) {
  mt::run([] { EXPECT_EQ(try_scenario("sees_the_code_of_a_huge_error"), "ok"); });
}

TEST_F(AStockClient, KeepsItsConnectionWhenItPingsThroughALargeDownload) {
  mt::run([] { EXPECT_EQ(try_scenario("pings_through_a_download"), "ok"); });
}

struct Handlers {
  int started = 0;
  int running = 0;
  int most_running = 0;
};

Handlers count_handlers(const OurServer& server) {
  const mt::http::Client client({.url = server.target().url("")});
  Handlers counts;
  std::istringstream(client.get("/handlers").value().body) >> counts.started >> counts.running >>
      counts.most_running;
  return counts;
}

TEST_F(AStockClient, CancelsThousandsOfCallsWhileItsOthersSurviveAndHandlersStayBounded) {
  mt::run([] {
    const OurServer server({"--limits.pipeline", "100"});
    EXPECT_EQ(shared<StockClient>().start(server.target(), "cancels_5000_calls"), "ok");
    EXPECT_TRUE(eventually([&] { return count_handlers(server).running == 0; }));
    EXPECT_EQ(count_handlers(server).started, 5000);
    EXPECT_LE(count_handlers(server).most_running, 100);
  });
}

TEST_F(AStockClient, LosesNoCallWhenConnectionsReachTheirMaximumAge) {
  mt::run([] {
    const OurServer server({"--http2.max-age", "50ms"});
    const std::array targets{server.target(), server.target(Security::tls)};
    auto& stock = shared<StockClient>();
    for (const Target& target : targets) EXPECT_EQ(stock.start(target, "calls_over_ten_connections"), "ok");
    for (const Target& target : targets) EXPECT_EQ(stock.resume(target, "finish"), "ok");
  });
}

}  // namespace
}  // namespace servers
