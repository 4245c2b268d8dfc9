// The storefront on virtual time. Its gRPC and HTTP backends are in the test, and its Redis and PostgreSQL
// take connections but never answer.

#include "storefront.h"

#include <gmock/gmock.h>
#include <micro_thread/http/client.h>
#include <micro_thread/testing/test.h>
#include <sync_frame/json.h>
#include <sync_frame/testing.h>

#include "stand_ins.h"

using namespace std::chrono_literals;

namespace {

struct World {
  mt::test::Server prices{describe_stand_ins};
  mt::test::Proxy path_to_prices = mt::test::Proxy::tcp(prices.address());
  mt::test::FakeHttpBackend content = mt::test::FakeHttpBackend::start({}, [](const auto& /*request*/) {
    return mt::test::HttpReply{.body = R"(["Lovely"])", .step = mt::test::delay(100ms)};
  });
  mt::Listener silent = mt::listen(mt::Endpoint::parse("127.0.0.1:0").value()).value();
  mt::test::Server storefront{describe_storefront,
                              {"--token", "open-sesame",                                             //
                               "--backends.prices.addresses", path_to_prices.address().to_string(),  //
                               "--backends.content.url", content.url(),                              //
                               "--backends.redis.url", fmt::format("redis://{}", silent.local()),    //
                               "--backends.db.url", fmt::format("postgresql://{}", silent.local())}};
  mt::http::Client client{{.headers = {{"Authorization", "Bearer open-sesame"}},
                           .backend = {.addresses = {storefront.address().to_string()}}}};

  [[nodiscard]] nlohmann::json page() const {
    return mt::http::parse_json(client.get("/products/tea").value().body).value();
  }
};

MT_TEST(Storefront, ServesWhatItHasByItsDeadline) {
  const World world;
  const mt::TimePoint start = mt::now();
  EXPECT_EQ(
      world.page().dump(),
      R"({"cents":250,"id":"tea","missing":["name","stock"],"name":null,"reviews":["Lovely"],"stock":null})");
  EXPECT_EQ(mt::now() - start, 300ms);
}

MT_TEST(Storefront, ShowsPricesAgainAfterAnOutage) {
  World world;
  world.path_to_prices.cut();
  EXPECT_EQ(world.page()["cents"], nullptr);
  world.path_to_prices.heal();
  mt::sleep(5s).value();
  EXPECT_EQ(world.page()["cents"], 250);
}

MT_TEST(Storefront, ConcurrentCacheMissesShareOneLoad) {
  const World world;
  for (const auto& page : mt::exec_all_task(std::array<int, 10>{}, [&](int) { return world.page(); }))
    EXPECT_EQ(page.value()["reviews"][0], "Lovely");
  EXPECT_EQ(world.content.requests().size(), 1);
}

MT_TEST(Storefront, RefusesAWrongTokenAndThenAFlood) {
  const World world;
  const auto guess = [&] {
    return world.client.send({.url = "/products/tea", .headers = {{"Authorization", "Bearer 1234"}}}).value();
  };
  for (int count = 0; count < 100; ++count) ASSERT_EQ(guess().status, 401);
  EXPECT_EQ(guess().status, 429);
  mt::sleep(1s).value();
  EXPECT_EQ(guess().status, 401);
}

MT_TEST(Storefront, StreamsPricesAsEvents) {
  const World world;
  const auto events = world.client.open({.url = "/products/tea/price"}).value();
  std::string text;
  while (text.find("252") == std::string::npos) text += events.body.read().value();
  EXPECT_THAT(text, testing::HasSubstr("data: 250\n\ndata: 251\n\ndata: 252"));
}

MT_TEST(Storefront, PassesASlowUploadOn) {
  const World world;
  const auto slowly = [](mt::http::BodyWriter write) {
    for (const char* piece : {"a", " slow", " image"}) {
      write(piece).value();
      mt::sleep(8s).value();
    }
    return mt::Result<void>();
  };
  EXPECT_EQ(
      world.client.send({.method = "PUT", .url = "/products/tea/image", .stream = slowly}).value().status,
      204);
  EXPECT_EQ(world.content.requests().at(0).body, "a slow image");
}

}  // namespace
