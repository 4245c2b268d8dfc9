// Logs and metrics under crashes, stalls and restarts.

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "support.h"

namespace servers {
namespace {

class Telemetry : public InBothModes {};
RUN_IN_BOTH_MODES(Telemetry);

bool leave_no_core() {
  const rlimit none{};
  return ::setrlimit(RLIMIT_CORE, &none) == 0;
}

TEST_P(Telemetry, TheLastLinesBeforeACrashReachTheLog) {
  mt::run([] {
    for (const char* how : {"abort", "fault", "overflow", "exit"}) {
      Deployment server(one_worker);
      server.start(PROBE_SERVER, flags(), leave_no_core);
      Client client(server.address());
      client.send(fmt::format("die by {}", how));
      EXPECT_TRUE(client.gets_closed());
      EXPECT_EQ(server.times_logged("\"line "), 20) << how;
      EXPECT_EQ(server.times_logged("the last words"), 1) << how;
    }
  });
}

/// A named pipe that nobody reads.
mt::UniqueFd stalled_pipe(const std::string& path) {
  if (::mkfifo(path.c_str(), 0600) != 0) throw std::system_error(errno, std::system_category(), path);
  return mt::UniqueFd(::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
}

TEST(StalledLog, AStackOverflowEndsTheProcessThoughStandardErrorIsFull) {
  mt::run([] {
    Deployment server(one_worker);
    const mt::UniqueFd pipe = stalled_pipe(server.folder / "pipe");
    while (::write(pipe.get(), std::string(4096, 'x').data(), 4096) > 0) {
    }
    server.start(PROBE_SERVER, {"--log.file=server.log"}, [&] {
      // A sanitizer would wait to write its own report.
      return leave_no_core() && with({{"ASAN_OPTIONS", "handle_segv=0"}})() &&
             ::dup2(::open("pipe", O_WRONLY | O_CLOEXEC), STDERR_FILENO) >= 0;
    });
    Client client(server.address());
    client.send("die by overflow");
    EXPECT_EQ(server.exit_code(), 128 + SIGSEGV);
  });
}

TEST_P(Telemetry, LinesThatAStalledReaderCostsAreCounted) {
  mt::run([] {
    Deployment server(one_worker);
    server.start(PROBE_SERVER, flags());
    const mt::UniqueFd pipe = stalled_pipe(server.folder / "pipe");
    server.folder.write("server.toml", std::string(one_worker) + "log.file = \"pipe\"\n");
    server.signal(SIGHUP);
    std::string logged;
    EXPECT_TRUE(eventually([&] {
      std::array<char, 4096> bytes{};
      logged.append(bytes.data(), static_cast<std::size_t>(
                                      std::max<ssize_t>(::read(pipe.get(), bytes.data(), bytes.size()), 0)));
      return logged.find("the greeting is now") != std::string::npos;
    }));
    EXPECT_EQ(scrape(server, "mt_log_dropped_lines_total"), 0);
    Client(server.address()).ask("chatter");
    // Of 10,000, the queue holds 4,096 and the pipe some hundreds.
    EXPECT_THAT(scrape(server, "mt_log_dropped_lines_total"),
                testing::AllOf(testing::Gt(5000), testing::Le(5905)));
  });
}

TEST(LogFields, TheyStayTextOrNumbersInBothFormats) {
  mt::run([] {
    const auto line_in = [](const char* format) {
      Deployment server(one_worker);
      server.start(PROBE_SERVER, {"--log.format", format});
      Client(server.address()).ask("fields");
      server.await_log("paid");
      const std::string log = server.log();
      const std::size_t begin = log.rfind('\n', log.find("paid")) + 1;
      return log.substr(begin, log.find('\n', begin) - begin);
    };
    EXPECT_THAT(
        line_in("text"),
        testing::EndsWith(R"("paid {}" order="a \"b\"\n" cents=1250 gift=true _level=0.5 odd_key="nan")"));
    nlohmann::json line = nlohmann::json::parse(line_in("json"));
    for (const char* varying : {"time", "request"}) line.erase(varying);
    EXPECT_EQ(line, (nlohmann::json{{"level", "info"},
                                    {"worker", 0},
                                    {"message", "paid {}"},
                                    {"order", "a \"b\"\n"},
                                    {"cents", 1250},
                                    {"gift", true},
                                    {"_level", 0.5},
                                    {"odd_key", "nan"}}));
  });
}

TEST_P(Telemetry, WhatMainRecordedCountsOnce) {
  mt::run([] {
    Deployment server("workers = 2\nadmin = \"127.0.0.1:0\"\n");
    server.folder.write("count-in-main");
    server.start(PROBE_SERVER, flags());
    EXPECT_EQ(scrape(server, "probe_words_total"), 5);
    EXPECT_EQ(scrape(server, "probe_version"), 3);
    Client(server.address()).ask("count main");
    EXPECT_EQ(scrape(server, "probe_words_total"), 6);
  });
}

TEST(Counters, TheyGoOnAfterAWorkerProcessIsReplaced) {
  mt::run([] {
    Deployment server(one_worker);
    server.start(PROBE_SERVER, {"--mode=processes"});
    for (int life = 1; life <= 3; ++life) {
      Client client(server.address());
      for (int count = 0; count < life; ++count) client.ask("count it");
      EXPECT_EQ(scrape(server, "probe_words_total"), life * (life + 1) / 2);
      client.send("crash");
      EXPECT_TRUE(client.gets_closed());
    }
  });
}

}  // namespace
}  // namespace servers
