#include <grpc/health/v1/health.mt.h>

#include "../deployment.h"

namespace servers {
namespace {

class GrpcHealth : public InBothModes {};
RUN_IN_BOTH_MODES(GrpcHealth);

TEST_P(GrpcHealth, AnUpgradeEndsAWatchAndNeverSaysNotServing) {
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

}  // namespace
}  // namespace servers
