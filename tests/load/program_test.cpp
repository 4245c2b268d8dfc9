#include "load/program.h"
#include "load/mocks.h"

REAL_TEST(Program, PrintsJsonAndExitsWithZero) {
  const FrameServer server;
  MtLoad program({server.address().to_string(), "-n", "50", "--timeout", "20s", "--json"});
  EXPECT_EQ(program.exit_status(), 0);
  EXPECT_THAT(program.out(), testing::StartsWith(R"({"requests":50,"failed":0,"ok":50,)"));
  EXPECT_THAT(program.out(), HasSubstr(R"("p99.9":)"));
}

REAL_TEST(Program, ExitsWithOneAndSaysWhyIfARequestFails) {
  const ClosedPort port;
  MtLoad program({port.address().to_string(), "-n", "2"});
  EXPECT_EQ(program.exit_status(), 1);
  EXPECT_THAT(program.out(), HasSubstr("2 failed"));
  EXPECT_THAT(program.out(), HasSubstr("Connection refused"));
}

REAL_TEST(Program, ShowsProgressAndSumsUpAfterSigint) {
  const FrameServer server;
  MtLoad program({server.address().to_string(), "-d", "1m", "-r", "100", "--timeout", "20s"});
  ASSERT_TRUE(eventually([&] { return program.err().find("ok/s") != std::string::npos; }));
  program.interrupt();
  EXPECT_EQ(program.exit_status(), 0);
  EXPECT_THAT(program.out(), HasSubstr("0 failed (interrupted)"));
}

REAL_TEST(Program, NamesABadFlagAndExitsWithTwo) {
  const ClosedPort port;
  const std::vector<std::vector<std::string>> mistakes{{"--connections", "0"},
                                                       {"--connections", "-1"},
                                                       {"--rate", "nan"},
                                                       {"--duration", "5x"},
                                                       {"--timeout", "0"},
                                                       {"--size", "7"},
                                                       {"--protocol", "ftp"},
                                                       {"--path", "/"},
                                                       {"--threads", "17"},
                                                       {"--no-such-flag"},
                                                       {"--data", "{}"},
                                                       {"--path", "/NoMethod", "-p", "grpc"},
                                                       {"--size", "64", "-p", "grpc"},
                                                       {"--data-binary", "/no/such/file", "-p", "grpc"},
                                                       {"--data-binary", "/dev/zero", "-p", "grpc"},
                                                       {"--size", "70000", "-p", "udp"},
                                                       {"--header", "A: b\r\nC: d", "-p", "http"}};
  for (std::vector<std::string> words : mistakes) {
    words.insert(words.begin(), port.address().to_string());
    MtLoad program(words);
    EXPECT_EQ(program.exit_status(), 2) << words[1];
    EXPECT_THAT(program.err(), HasSubstr(words[1]));
  }
  EXPECT_EQ(MtLoad({}).exit_status(), 2);
  EXPECT_EQ(MtLoad({"127.0.0.1"}).exit_status(), 2);
}
