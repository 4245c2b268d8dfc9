#include <chat.mt.h>
#include <grpc/health/v1/health.mt.h>
#include <micro_thread/http/client.h>

#include "../deployment.h"

namespace servers {
namespace {

class GrpcExamples : public InBothModes {};
RUN_IN_BOTH_MODES(GrpcExamples);

TEST_P(GrpcExamples, AnUpgradeEndsAHealthWatchAndNeverSaysNotServing) {
  mt::run([] {
    using Response = grpc::health::v1::HealthCheckResponse;
    Deployment greeter;
    greeter.start(EXAMPLES_DIR "/greeter", flags({"--timeouts.drain", "100s"}));
    const grpc::health::v1::HealthClient health(greeter.address().to_string());
    auto watch = health.Watch({}, patience).value();
    EXPECT_EQ(watch.read().value().status(), Response::SERVING);
    mt::Task<> upgrading = mt::spawn([&] { greeter.upgrade(); }).value();
    EXPECT_TRUE(watch.read().failed_with(mt::grpc::Code::unavailable));
    EXPECT_EQ(health.Watch({}, patience).value().read().value().status(), Response::SERVING);
    upgrading.join();
  });
}

TEST(GrpcExample, TheGatewayGreetsEight) {
  mt::run([] {
    Deployment greeter;
    greeter.start(EXAMPLES_DIR "/greeter");
    Deployment gateway;
    gateway.start(EXAMPLES_DIR "/gateway", {"--backends.greeter.addresses", greeter.address().to_string(),
                                            "--timeouts.request", "30s"});
    const std::string body =
        mt::http::Client().get(fmt::format("http://{}/hello", gateway.address())).value().body;
    EXPECT_THAT(body, testing::StartsWith("Hello Ada\nHello Alan\n"));
    EXPECT_EQ(std::ranges::count(body, '\n'), 8);
  });
}

TEST(GrpcExample, EveryoneInTheChatHearsALine) {
  mt::run([] {
    Deployment room;
    room.start(EXAMPLES_DIR "/chat_server");
    auto call = chat::RoomClient(room.address().to_string()).Join(patience).value();
    call.write({}).value();
    call.read().value();  // So it has joined.
    ChildProcess other({"/bin/sh", "-c", R"(echo Hi | "$0" "$1" Ada)", EXAMPLES_DIR "/chat_client",
                        room.address().to_string()});
    EXPECT_EQ(call.read().value().text(), "Hi");
    EXPECT_EQ(other.wait(), 0);
    EXPECT_THAT(other.output(), testing::HasSubstr("Ada: Hi\n"));
  });
}

}  // namespace
}  // namespace servers
