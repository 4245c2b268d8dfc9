#include <fcntl.h>
#include <micro_thread/base/unique_fd.h>
#include <sys/stat.h>

#include "harness.h"

namespace {

constexpr std::string_view log_time = "[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}\\.[0-9]{6}Z";

std::string log_body(mt::Request& request) {
  mt::log::info("{}", request.body());
  return fmt::format("{}\n", request.id());
}

/// A named pipe for the log, which is read only on demand.
struct LogPipe : Folder {
  LogPipe() {
    EXPECT_EQ(::mkfifo(path("pipe").c_str(), 0600), 0);
    reader.reset(::open(path("pipe").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  }

  [[nodiscard]] bool delivers(std::string_view wanted) {
    return eventually([&] {
      std::array<char, 4096> bytes{};
      for (ssize_t size = 0; (size = ::read(reader.get(), bytes.data(), bytes.size())) > 0;) {
        text.append(bytes.data(), static_cast<std::size_t>(size));
      }
      return text.find(wanted) != std::string::npos;
    });
  }

  mt::UniqueFd reader;
  std::string text;
};

}  // namespace

REAL_TEST(Log, ALineCarriesItsWorkerAndItsRequestAlsoInJoinedChildren) {
  TestApp app;
  app.on_stop([] { mt::log::warning("no request"); });
  app.launch([](mt::Request& request) {
    (void)start([] { mt::log::error("child {}", 1); }).join();
    return log_body(request);
  });
  const std::string id = Client(app).ask("parent");
  mt::log::info("no worker");
  app.stop();
  EXPECT_THAT(app.log(),
              ContainsRegex(fmt::format("\n{} info worker=0 request={} \"parent\"\n", log_time, id)));
  EXPECT_THAT(app.log(), HasSubstr(fmt::format("Z error worker=0 request={} \"child 1\"\n", id)));
  EXPECT_THAT(app.log(), HasSubstr("Z warning worker=0 \"no request\"\n"));
  EXPECT_THAT(app.log(), HasSubstr("Z info \"no worker\"\n"));
}

REAL_TEST(Log, TextEscapesControlCharactersAndBadUtf8) {
  TestApp app;
  app.launch(log_body);
  EXPECT_EQ(Client(app).ask("a\r\x1b[0m\"é\xff{}%v"), "1");
  EXPECT_TRUE(app.logs(R"("a\r\x1b[0m\"é\xff{}%v")")) << app.log();
}

REAL_TEST(Log, JsonHasOneObjectALine) {
  TestApp app({"--log.format", "json"});
  app.launch(log_body);
  EXPECT_EQ(Client(app).ask("a\r\x1b\"é\xff"), "1");
  app.stop();
  EXPECT_THAT(app.log(),
              ContainsRegex(fmt::format(R"(^\{{"time":"{}","level":"info","message":")", log_time)));
  EXPECT_THAT(app.log(), HasSubstr(R"("level":"info","worker":0,"request":1,"message":"a\r\u001b\"é�"})"
                                   "\n"));
}

REAL_TEST(Log, ALongLineIsCutToWhatAPipeKeepsWhole) {
  for (const char* format : {"text", "json"}) {
    TestApp app({"--log.format", format});
    app.launch(log_body);
    EXPECT_EQ(Client(app).finish(repeated("x", 10'000) + '\n' + repeated("\1", 2900) + '\n'), "1\n2\n");
    app.stop();
    std::istringstream lines(app.log());
    int cut = 0;
    for (std::string line; std::getline(lines, line);
         cut += line.find(" [cut]\"") != std::string::npos ? 1 : 0) {
      EXPECT_LT(line.size(), PIPE_BUF);
    }
    EXPECT_EQ(cut, 2);
  }
}

REAL_TEST(Log, TheLevelLeavesOutLesserLines) {
  TestApp app({"--log.level", "warning"});
  app.launch(log_body);
  EXPECT_EQ(Client(app).ask("lesser"), "1");
  EXPECT_FALSE(mt::log::enabled(mt::log::Level::info));
  mt::log::warning("enough");
  app.stop();
  EXPECT_THAT(app.log(), ContainsRegex("^[^\n]* warning \"enough\"\n$"));
}

REAL_TEST(Log, AReloadReopensARotatedFile) {
  TestApp app;
  app.launch(log_body);
  EXPECT_EQ(Client(app).ask("before"), "1");
  ASSERT_TRUE(app.logs("before"));
  std::filesystem::rename(app.path("log"), app.path("log.1"));
  app.reload();
  EXPECT_EQ(Client(app).ask("after"), "2");
  EXPECT_TRUE(app.logs("after"));
  EXPECT_THAT(app.read("log.1"), Not(HasSubstr("after")));
}

REAL_TEST(Log, ABlockedReaderCostsLinesAndNeverBlocksAHandler) {
  LogPipe pipe;
  TestApp app({"--log.file", pipe.path("pipe")});
  app.launch([](mt::Request& request) {
    for (const int number : upto(10'000)) {
      mt::log::info("{} {}", request.body(), number);
      mt::yield();
    }
    return request.bytes();
  });
  EXPECT_EQ(Client(app).ask("first"), "first");
  EXPECT_TRUE(pipe.delivers("first 9999"));
  EXPECT_THAT(pipe.text, HasSubstr("lines were dropped"));
  EXPECT_EQ(Client(app).ask("unread at the stop"), "unread at the stop");
}

REAL_TEST(Log, AStopGivesUpTheLastLineIfItsReaderIsBlocked) {
  LogPipe pipe;
  const mt::UniqueFd filler(::open(pipe.path("pipe").c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  const std::string filling(static_cast<std::size_t>(::fcntl(filler.get(), F_GETPIPE_SZ)), '.');
  ASSERT_EQ(::write(filler.get(), filling.data(), filling.size()), filling.size());
  TestApp app({"--log.file", pipe.path("pipe"), "--log.level", "warning"});
  app.launch(log_body);
  mt::log::warning("the last");
  EXPECT_EQ(Client(app).ask("served"), "1");
  app.stop();
  EXPECT_TRUE(pipe.delivers(filling));
  EXPECT_THAT(pipe.text, Not(HasSubstr("the last")));
}

REAL_TEST(Log, AReaderThatLeavesDoesNotEndTheProcess) {
  LogPipe pipe;
  TestApp app({"--log.file", pipe.path("pipe")});
  app.launch(log_body);
  pipe.reader.reset();
  EXPECT_EQ(Client(app).ask("to no one"), "1");
}

REAL_TEST(Log, WhatClientsCanCauseIsRateLimited) {
  Script script;
  TestApp app;
  app.launch(script.handler(), {.ordered = false});
  EXPECT_EQ(Client(app).finish(repeated("fail\n", 2000)), "");
  app.stop();
  EXPECT_THAT(app.log(), HasSubstr("the handler failed"));
  EXPECT_LT(std::ranges::count(app.log(), '\n'), 200);
}
