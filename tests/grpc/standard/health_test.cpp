#include "shop.h"

namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;
using grpc::health::v1::HealthClient;

HealthCheckRequest about(const std::string& service) {
  HealthCheckRequest request;
  request.set_service(service);
  return request;
}

std::string said(const mt::Result<HealthCheckResponse>& response) {
  if (response) return HealthCheckResponse::ServingStatus_Name(response->status());
  return std::string(to_string(mt::grpc::code_of(response.error())));
}

HTTP_TEST(Health, KnowsTheServerAndEachService) {
  const Server server = shop();
  const auto health = client_of<HealthClient>(server);
  for (const char* name : {"", "probe.Probe", "lite.Small", "grpc.health.v1.Health"})
    EXPECT_EQ(said(health.Check(about(name))), "SERVING") << name;
  EXPECT_EQ(said(health.Check(about("probe"))), "NOT_FOUND");
  EXPECT_EQ(Wire(server).ask("POST /grpc.health.v1.Health/Check", "Content-Length: 0\r\n").body,
            "{\"status\":\"SERVING\"}\n");
}

HTTP_TEST(Health, WatchReportsAStopAndDoesNotHoldItUp) {
  const Server server = shop({"--timeouts.drain", "60s"});
  const auto health = client_of<HealthClient>(server);
  auto known = health.Watch(about("store.Store")).value();
  auto unknown = health.Watch(about("nothing")).value();
  EXPECT_EQ(said(known.read()), "SERVING");
  EXPECT_EQ(said(unknown.read()), "SERVICE_UNKNOWN");
  EXPECT_FAILS(known.read(100s), Errc::timed_out);

  const Stopwatch stopwatch;
  server.app().stop();
  EXPECT_LT(stopwatch.elapsed(), 5s);
  EXPECT_EQ(said(known.read()), "NOT_SERVING");
  EXPECT_EQ(said(known.read()), "UNAVAILABLE");
  EXPECT_EQ(said(unknown.read()), "UNAVAILABLE");
}

HTTP_TEST(Health, AWatchEndsWithItsClientAndLogsNothing) {
  const servers::Folder folder;
  const Server server = shop({"--log.file", folder / "log"});
  const auto health = client_of<HealthClient>(server);
  EXPECT_EQ(said(health.Watch({}).value().read()), "SERVING");
  EXPECT_TRUE(eventually([&] { return server.app().stats().front().in_flight == 0; }));
  server.app().stop();
  EXPECT_EQ(folder.read("log"), "");
}

HTTP_TEST(Health, AReloadTurnsItOff) {
  const servers::Folder folder;
  folder.write("config");
  const Server server = shop({"--config", folder / "config"});
  const auto health = client_of<HealthClient>(server);
  EXPECT_EQ(said(health.Check({})), "SERVING");
  folder.write("config", "grpc.health = false");
  server.app().reload();
  EXPECT_EQ(said(health.Check({})), "UNIMPLEMENTED");
  EXPECT_EQ(said(health.Watch({}).value().read()), "UNIMPLEMENTED");
}

HTTP_TEST(Health, TheUsersOwnReplacesIt) {
  struct Unwell : grpc::health::v1::HealthService {
    mt::Result<HealthCheckResponse> Check(const HealthCheckRequest& /*request*/) const override {
      HealthCheckResponse response;
      response.set_status(HealthCheckResponse::NOT_SERVING);
      return response;
    }
  };
  const Server server([](mt::App& app) {
    app.serve_grpc(Store());
    app.serve_grpc(Unwell());
  });
  EXPECT_EQ(said(client_of<HealthClient>(server).Check({})), "NOT_SERVING");
}

}  // namespace
