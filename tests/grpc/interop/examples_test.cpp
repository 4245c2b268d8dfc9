// The gRPC examples, as a newcomer tries them: with grpcurl and curl, and with no .proto file.

#include "peers.h"

namespace servers {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

struct Greeter : Deployment {
  explicit Greeter(const Command& flags = {}) { start(EXAMPLES_DIR "/greeter", flags); }
};

struct Grpcurl : testing::Test {
  /// It comes from conda-forge, which a contributor may lack, but CI may not.
  void SetUp() override {
    if (find_program("grpcurl")) return;
    const char* message = "grpcurl was not found; tools/test gets it if micromamba is installed";
    const char* ci = std::getenv("CI");
    if (ci != nullptr && std::string_view(ci) == "true") FAIL() << message;
    GTEST_SKIP() << message;
  }
};

std::string grpcurl(const Deployment& server, const Command& words, const std::string& request = {}) {
  Command command{"grpcurl", "-plaintext", "-d", request, server.address().to_string()};
  command.insert(command.end(), words.begin(), words.end());
  return output_of(command);
}

TEST_F(Grpcurl, ListsDescribesAndCallsTheGreeter) {
  mt::run([] {
    const Greeter server;
    EXPECT_THAT(grpcurl(server, {"list"}),
                AllOf(StartsWith("grpc.health.v1.Health\n"), HasSubstr("\nhelloworld.Greeter\n")));
    EXPECT_EQ(grpcurl(server, {"list", "helloworld.Greeter"}), "helloworld.Greeter.SayHello\n");
    EXPECT_THAT(
        grpcurl(server, {"describe"}),
        AllOf(StartsWith("grpc.health.v1.Health is a service"),
              HasSubstr("rpc SayHello ( .helloworld.HelloRequest ) returns ( .helloworld.HelloReply )")));
    EXPECT_THAT(grpcurl(server, {"describe", "helloworld.HelloRequest"}), HasSubstr("string name = 1;"));
    EXPECT_THAT(grpcurl(server, {"describe", "helloworld.Nothing"}), HasSubstr("Symbol not found"));
    EXPECT_EQ(grpcurl(server, {"helloworld.Greeter/SayHello"}, R"({"name": "Ada"})"),
              "{\n  \"message\": \"Hello Ada\"\n}\n");
  });
}

TEST_F(Grpcurl, ChecksHealth) {
  mt::run([] {
    const Greeter server;
    const Command check{"grpc.health.v1.Health/Check"};
    for (const char* request : {"{}", R"({"service": "helloworld.Greeter"})"})
      EXPECT_EQ(grpcurl(server, check, request), "{\n  \"status\": \"SERVING\"\n}\n");
    EXPECT_THAT(grpcurl(server, check, R"({"service": "nothing"})"), HasSubstr("Code: NotFound"));
  });
}

TEST_F(Grpcurl, FollowsImportsAndStreamsOverMutualTls) {
  mt::run([] {
    const Certificates& files = shared<Certificates>();
    EXPECT_EQ(output_of({"grpcurl", "-cacert", files.authority.file(), "-cert", files.client.file(), "-key",
                         files.client.key_file(), "-d",
                         R"({"payload": {"body": "YWJj"}} {"payload": {"body": "ZA=="}})",
                         shared<OurServer>().address("mutual").to_string(),
                         "grpc.testing.TestService/StreamingInputCall"}),
              "{\n  \"aggregatedPayloadSize\": 4\n}\n");
  });
}

struct GrpcExample : testing::Test {
  void SetUp() override { need_program("curl"); }
};

TEST_F(GrpcExample, CurlCallsTheGreeterWithJson) {
  mt::run([] {
    const Greeter server(tls_flags());
    const std::string url = Target{server.address(), Security::tls}.url("/helloworld.Greeter/SayHello");
    for (const char* version : {"--http1.1", "--http2"}) {
      const auto post = [&](const char* body) {
        return curl({version, "--data", body, "--write-out", " %{http_code} %{content_type}", url});
      };
      EXPECT_EQ(post(R"({"name": "Ada"})"), "{\"message\":\"Hello Ada\"}\n 200 application/json");
      EXPECT_THAT(post(R"({"name": )"), HasSubstr(" 400 "));
    }
  });
}

TEST_F(GrpcExample, TheGatewayAnswersWhileTheGreeterDoes) {
  mt::run([] {
    Greeter greeter;
    Deployment gateway;
    gateway.start(EXAMPLES_DIR "/gateway", {"--backends.greeter.addresses", greeter.address().to_string(),
                                            "--timeouts.request", "30s"});
    const Command get{"--write-out", " %{http_code}", Target{gateway.address()}.url("/hello")};
    EXPECT_EQ(curl(get),
              "Hello Ada\nHello Alan\nHello Barbara\nHello Dennis\nHello Edsger\nHello Grace\nHello Ken\n"
              "Hello Leslie\n 200");
    greeter.signal(SIGTERM);
    EXPECT_EQ(greeter.exit_code(), 0);
    EXPECT_THAT(curl(get), testing::ContainsRegex(" 50[0-4]$"));
  });
}

TEST(ChatExample, EveryoneInTheRoomGetsEachLineUntilTheyOrTheServerLeave) {
  mt::run([] {
    Deployment server;
    server.start(EXAMPLES_DIR "/chat_server");
    const auto shows = [](InteractiveProcess& member, std::string_view lines) {
      return eventually([&] { return member->output() == lines; });
    };
    InteractiveProcess ada({EXAMPLES_DIR "/chat_client", server.address().to_string(), "Ada"});
    ASSERT_TRUE(ada.type("anyone?\n"));
    ASSERT_TRUE(shows(ada, "Ada: anyone?\n")) << ada->output();
    InteractiveProcess ken({EXAMPLES_DIR "/chat_client", server.address().to_string(), "Ken"});
    ASSERT_TRUE(ken.type("here\n"));
    ASSERT_TRUE(shows(ada, "Ada: anyone?\nKen: here\n")) << ada->output();
    ASSERT_TRUE(ada.type("good\n"));
    ASSERT_TRUE(shows(ken, "Ken: here\nAda: good\n")) << ken->output();

    ASSERT_TRUE(ken.type("bye\n"));
    ken.end_input();
    ASSERT_TRUE(eventually([&] { return !ken->running(); }));
    EXPECT_EQ(ken->wait(), 0);
    EXPECT_EQ(ken->output(), "Ken: here\nAda: good\nKen: bye\n");
    EXPECT_TRUE(shows(ada, "Ada: anyone?\nKen: here\nAda: good\nKen: bye\n")) << ada->output();

    server.signal(SIGKILL);
    ASSERT_TRUE(eventually([&] { return !ada->running(); })) << "it still waits for its input";
    EXPECT_EQ(ada->wait(), 1) << ada->output();
  });
}

}  // namespace
}  // namespace servers
