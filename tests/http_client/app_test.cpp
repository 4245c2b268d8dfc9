// A client in an App.

#include <sync_frame/sync_frame.h>
#include <sync_frame/testing.h>

#include "http_peers.h"
#include "servers/folder.h"
#include "tls/certificates.h"

namespace {

/// It passes each request on, and streams the response back.
void describe_gateway(mt::App& app) {
  const auto files = app.client<http::Client>("files", {.headers = {{"X-Default", "1"}}});
  const auto relay = [=](const mt::HttpRequest& request) -> mt::Result<mt::HttpResponse> {
    const auto file = files->open({.url = request.target});
    if (!file) return file.error();
    return mt::HttpResponse{.status = file->status,
                            .stream = [body = file->body](auto write) { return body.copy_to(write); }};
  };
  app.serve_http({{"GET", "/{path...}", relay}});
}

http::Client client_of(const mt::test::Server& server) {
  return http::Client({.backend = {.addresses = {server.address().to_string()}}});
}

/// What the program prints, with its exit code first.
std::string run_gateway(std::vector<std::string> flags) {
  mt::App app(std::move(flags));
  describe_gateway(app);
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const int code = app.run();
  return fmt::format("{} {}{}", code, testing::internal::GetCapturedStdout(),
                     testing::internal::GetCapturedStderr());
}

}  // namespace

MT_TEST(App, AHandlerPassesAResponseOn, .runs = 3) {
  const std::string large(500'000, 'x');
  const auto files = FakeHttpBackend::start({{.status = 203, .body = large}, {.step = mt::test::drop()}});
  const mt::test::Server gateway(
      describe_gateway, {"--backends.files.url", files.url("/v1"), "--backends.files.timeout", "1s"});
  const http::Client client = client_of(gateway);
  EXPECT_TRUE(summary(client.get("/a")) == "203 " + large);
  EXPECT_EQ(files.requests().at(0).target, "/v1/a");
  EXPECT_EQ(files.requests().at(0).header("x-default"), "1");
  const Stopwatch watch;
  EXPECT_EQ(client.send({.url = "/b", .idempotent = false}).value().status, 504);
  EXPECT_EQ(watch.elapsed(), 1s);
}

MT_TEST(App, AReloadChangesItsClientUnlessTheSectionIsBad, .runs = 1) {
  const auto old =
      FakeHttpBackend::start({}, [](const ReceivedRequest&) { return HttpReply{.body = "old"}; });
  const auto next = FakeHttpBackend::start({{.status = 503}},
                                           [](const ReceivedRequest&) { return HttpReply{.body = "next"}; });
  const servers::Folder folder;
  const auto configure = [&](const std::string& section) {
    folder.write("app.toml", "[backends.files]\n" + section);
  };
  configure(fmt::format("url = '{}'", old.url()));
  mt::test::Server gateway(describe_gateway, {"--config", folder / "app.toml"});
  const http::Client client = client_of(gateway);
  EXPECT_EQ(summary(client.get("/")), "200 old");

  configure(fmt::format("url = '{}'\nheaders = ['X-Token: a: b']", old.url()));
  gateway.app().reload();
  EXPECT_EQ(summary(client.get("/")), "200 old");
  EXPECT_EQ(old.requests().back().header("x-token"), "a: b");
  EXPECT_EQ(old.connections(), 1);

  configure(fmt::format("addresses = ['{}']\nproxy = 'p.test:1'", next.address()));
  EXPECT_THROW(gateway.app().reload(), std::runtime_error);
  EXPECT_EQ(summary(client.get("/")), "200 old");

  configure(fmt::format("addresses = ['{}']\nretries = 0", next.address()));
  gateway.app().reload();
  EXPECT_EQ(summary(client.send({.idempotent = false})), "503 ");
  EXPECT_EQ(summary(client.get("/")), "200 next");
}

#ifdef MT_HAVE_TLS
MT_TEST(App, ItsSectionTakesMutualTls, .runs = 1) {
  const Certificate root = Certificate::authority();
  const Certificate own = root.issue();
  const mt::test::Server files(
      [](mt::App& app) {
        app.serve_http(
            {{"GET", "/", [](const mt::HttpRequest&) { return mt::HttpResponse{.body = "private"}; }}});
      },
      {"--tls.certificate", own.file(), "--tls.key", own.key_file(), "--tls.client-ca", root.file()});
  const mt::test::Server gateway(
      describe_gateway,
      {"--backends.files.url", "https://localhost", "--backends.files.addresses", files.address().to_string(),
       "--backends.files.tls.ca", root.file(), "--backends.files.tls.certificate", own.file(),
       "--backends.files.tls.key", own.key_file()});
  EXPECT_EQ(summary(client_of(gateway).get("/")), "200 private");
}
#endif

TEST(App, ABadSectionStopsItsStart) {
  EXPECT_THAT(run_gateway({"--check-config"}),
              HasSubstr("backends.files has no address: set backends.files.url or backends.files.addresses"));
  const auto flaw = [](const char* key, const char* value) {
    const std::string output = run_gateway({"--check-config", "--backends.files.url", "http://a.test",
                                            fmt::format("--backends.files.{}", key), value});
    EXPECT_THAT(output, testing::AllOf(testing::StartsWith("2 "), Not(HasSubstr("secret"))));
    return output;
  };
  EXPECT_THAT(flaw("url", "ftp://u:secret@a.test"), HasSubstr("must begin with http://"));
  EXPECT_THAT(flaw("headers", "Bearer secret"), HasSubstr("Name: value"));
  EXPECT_THAT(flaw("headers", "Bearer secret: x"), HasSubstr("check the header"));
  EXPECT_THAT(flaw("max-in-flight", "0"), HasSubstr("must be positive"));
  EXPECT_THAT(flaw("http2", "yes"), HasSubstr("prior_knowledge"));
  EXPECT_THAT(flaw("budget", "11"), HasSubstr("budget must be from 0 to 10"));
}

TEST(App, CheckConfigShowsTheSectionWithoutItsSecrets) {
  const std::string output = run_gateway(
      {"--check-config", "--backends.files.url", "http://u:secret@a.test/v1", "--backends.files.proxy",
       "u:secret@p.test:1", "--backends.files.headers", "Authorization: secret"});
  EXPECT_THAT(output, testing::AllOf(testing::StartsWith("0 "), Not(HasSubstr("secret"))));
  for (const char* line :
       {R"(files.url = "http://***@a.test/v1")", R"(files.proxy = "***@p.test:1")",
        R"(files.headers = ["Authorization: ***"])", R"(files.max_response = "16MiB")", "files.retries = 2"})
    EXPECT_THAT(output, HasSubstr(line));
}
