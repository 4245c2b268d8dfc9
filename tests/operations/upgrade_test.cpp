// SIGUSR2, and life under systemd.

#include <fcntl.h>
#include <micro_thread/client/udp.h>
#include <micro_thread/net/datagram_socket.h>
#include <micro_thread/net/listener.h>

#include <array>
#include <deque>

#include "deployment.h"

namespace servers {
namespace {

class Upgrade : public InBothModes {};
RUN_IN_BOTH_MODES(Upgrade);

TEST_P(Upgrade, TenInARowUnderLoadFailNoRequest) {
  mt::run([] {
    Deployment server;
    server.start(ECHO_SERVER, flags());
    Load frames(server.address(), {"--connections", "32", "--pipeline", "4"});
    Load datagrams(server.address(), {"--protocol", "udp", "--connections", "4"});
    for (int round = 0; round < 10; ++round) {
      const pid_t old = server.master();
      server.upgrade();
      EXPECT_NE(server.master(), old);
    }
    frames.expect_no_failure();
    datagrams.expect_no_failure();
    server.signal(SIGTERM);
    EXPECT_EQ(server.exit_code(), 0);
    EXPECT_FALSE(server.folder.has("server.pid"));
  });
}

TEST_P(Upgrade, TenInARowUnderHttpLoadFailNoRequest) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SERVER, flags());
    Load load(server.address("http"), {"--protocol", "http", "--path", "/pid"});
    for (int round = 0; round < 10; ++round) server.upgrade();
    load.expect_no_failure();
  });
}

TEST_P(Upgrade, AConnectionKeepsItsOpenRequestAndItsHalfFrame) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SERVER, flags());
    Client client(server.address());
    const pid_t old_worker = client.ask_number("pid");
    const std::string frame = frame_of("cut in two");
    client.write(frame_of("hold") + frame.substr(0, 7));
    server.await_log("holding");
    server.upgrade();
    server.upgrade();
    client.write(frame.substr(7));
    EXPECT_EQ(client.receive(), "held");
    EXPECT_EQ(client.receive(), "cut in two");
    EXPECT_NE(client.ask_number("pid"), old_worker);
  });
}

TEST_P(Upgrade, AKeptAliveHttpConnectionSurvivesInTheMiddleOfARequest) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SERVER, flags());
    mt::Stream stream = mt::connect(server.address("http"), patience).value();
    const auto exchange = [&](std::string_view bytes) {
      stream.write_all(bytes, patience).value();
      std::string response;
      for (std::array<char, 512> block{}; !response.ends_with(';');) {
        const std::size_t size = stream.read_some(block, patience).value();
        if (size == 0) throw std::runtime_error("closed after: " + response);
        response.append(block.data(), size);
      }
      EXPECT_THAT(response, testing::StartsWith("HTTP/1.1 200"));
      return response.substr(response.rfind('\n') + 1);
    };
    const std::string old_worker = exchange("GET /pid HTTP/1.1\r\nHost: a\r\n\r\nGET /pid HTTP/1.1\r\nHo");
    server.signal(SIGUSR2);
    server.await_log("has taken over");
    exchange("st: a\r\n\r\n");  // The worker that has begun to parse it finishes it.
    EXPECT_EQ(server.exit_code(), 0);
    EXPECT_NE(exchange("GET /pid HTTP/1.1\r\nHost: a\r\n\r\n"), old_worker);
  });
}

TEST_P(Upgrade, MoreConnectionsThanTheHandOverHoldsAllSurvive) {
  mt::run([] {
    Deployment server;
    server.start(ECHO_SERVER, flags());
    std::deque<Client> clients = crowd_at(server.address());
    server.upgrade();
    for (Client& client : clients) ASSERT_EQ(client.ask("after"), "after");
  });
}

TEST_P(Upgrade, ConnectionsNotYetAcceptedAreEachAnswered) {
  mt::run([] {
    Deployment server;
    server.start(ECHO_SERVER, flags());
    server.signal_group(SIGSTOP);
    freeze(server.master());
    std::deque<Client> clients;
    for (int i = 0; i < 100; ++i) clients.emplace_back(server.address()).send("waiting");
    server.signal(SIGUSR2);
    server.signal_group(SIGCONT);
    EXPECT_EQ(server.exit_code(), 0);
    for (Client& client : clients) ASSERT_EQ(client.receive(), "waiting");
  });
}

TEST_P(Upgrade, ItRunsTheReplacedBinaryWithTheNewWorkerCount) {
  mt::run([] {
    Deployment server;
    server.folder.install("server", ECHO_SERVER);
    server.start("./server", flags());
    Client client(server.address());
    EXPECT_EQ(client.ask("count"), "count");
    server.folder.install("server", PROBE_SERVER);
    for (const int workers : {3, 1}) {
      server.folder.write("server.toml", fmt::format("workers = {}\n", workers));
      server.upgrade();
      EXPECT_EQ(client.ask_number("count"), workers);
    }
  });
}

TEST_P(Upgrade, AfterAFailedOneTheOldBinaryServesOnAndSaysWhy) {
  mt::run([] {
    Deployment server;
    const Folder& folder = server.folder;
    folder.install("server", PROBE_SERVER);
    server.start("./server", flags());
    Client client(server.address());
    const pid_t worker = client.ask_number("pid");
    int failures = 0;
    const auto expect_failure = [&](const std::string& why) {
      server.signal(SIGUSR2);
      server.await_log("the upgrade failed", ++failures);
      EXPECT_THAT(server.log(), testing::ContainsRegex("the upgrade failed[^\n]*" + why));
      EXPECT_EQ(client.ask_number("pid"), worker);
      EXPECT_EQ(Client(server.address()).ask("new"), "new");
      EXPECT_EQ(std::stoi(folder.read("server.pid")), server.master());
    };

    folder.write("fail-to-start");
    expect_failure("told to fail");
    folder.remove("fail-to-start");
    folder.write("server.toml", "wrokers = 2\n");
    expect_failure("server.toml:1");
    folder.write("server.toml", "workers = 2\n");
    folder.remove("server");
    expect_failure("No such file");
    folder.install_script("server", "not a program");
    expect_failure("Exec format error");
    folder.install_script("server", "#!/bin/sh\nexit 7\n");
    expect_failure("exited with 7");

    folder.install("server", PROBE_SERVER);
    server.upgrade();
    EXPECT_NE(client.ask_number("pid"), worker);
  });
}

TEST_P(Upgrade, ABinaryThatIsNeverReadyIsEnded) {
  mt::run([] {
    Deployment server;
    server.folder.install("server", PROBE_SERVER);
    server.start("./server", flags());
    server.folder.write("server.toml", "workers = 2\n[timeouts]\nstart = '100ms'\n");
    server.signal(SIGHUP);
    server.await_log("reloaded");
    server.folder.install_script("server", "#!/bin/sh\necho $$ >new.pid\nexec sleep 100\n");
    server.signal(SIGUSR2);
    server.await_log("was not ready within timeouts.start");
    EXPECT_EQ(status_of(std::stoi(server.folder.read("new.pid"))).state, 'X');
    EXPECT_EQ(Client(server.address()).ask("still here"), "still here");
  });
}

TEST_P(Upgrade, WhileOneIsUnderWayASecondIsIgnoredAndAStopEndsBothBinaries) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SERVER, flags());
    server.folder.write("wait-to-start");
    server.signal(SIGUSR2);
    server.await_log("waiting to start", 2);
    EXPECT_EQ(Client(server.address()).ask("meanwhile"), "meanwhile");
    server.signal(SIGUSR2);
    server.await_log("SIGUSR2 is ignored");
    server.signal(SIGTERM);
    EXPECT_EQ(server.exit_code(), 0);
    EXPECT_FALSE(server.folder.has("server.pid"));
    EXPECT_TRUE(eventually([&] { return server.refuses_connections(); }));
  });
}

TEST_P(Upgrade, ConnectionsThatTheNewBinaryNeverTakesAreCountedInTheWarning) {
  if (std::stol(read_file("/proc/sys/net/core/wmem_default")) > 256L * 1024)
    GTEST_SKIP() << "they would all fit";
  mt::run([] {
    Deployment server("workers = 1\n");
    server.folder.install("server", ECHO_SERVER);
    server.start("./server", flags({"--timeouts.drain", "100ms"}));
    const std::deque<Client> clients = crowd_at(server.address());
    server.folder.install_script("server", R"(#!/bin/bash
set -- $MT_UPGRADE
printf '\0\0\0\0' >&"$2"
exec sleep 100
)");
    server.signal(SIGUSR2);
    EXPECT_EQ(server.exit_code(), 0);
    EXPECT_THAT(server.log(), testing::ContainsRegex("0 requests and [1-9][0-9]* connections"));
  });
}

class Systemd : public InBothModes {};
RUN_IN_BOTH_MODES(Systemd);

// Only in a child between fork and exec, which has one thread.
bool set_variable(const char* name, const std::string& value) {
  return ::setenv(name, value.c_str(), 1) == 0;  // NOLINT(concurrency-mt-unsafe)
}

TEST_P(Systemd, ActivatedSocketsAreServedAndKeptOverAnUpgrade) {
  mt::run([] {
    const mt::Endpoint any_port = mt::Endpoint::parse("127.0.0.1:0").value();
    const mt::Listener streams = mt::listen(any_port).value();
    const mt::DatagramSocket datagrams = mt::bind_datagram(any_port).value();
    Client early(streams.local());
    early.send("before the start");

    Deployment server;
    server.start(ECHO_SERVER, flags(), [&] {
      const int first = ::fcntl(streams.fd(), F_DUPFD_CLOEXEC, 5);
      const int second = ::fcntl(datagrams.fd(), F_DUPFD_CLOEXEC, 5);
      return ::dup2(first, 3) == 3 && ::dup2(second, 4) == 4 && set_variable("LISTEN_FDS", "2") &&
             set_variable("LISTEN_PID", std::to_string(::getpid())) &&
             set_variable("LISTEN_FDNAMES", "echo.socket:echo.socket");
    });
    EXPECT_EQ(early.receive(), "before the start");
    server.upgrade();
    server.upgrade();
    EXPECT_EQ(Client(streams.local()).ask("a frame"), "a frame");
    EXPECT_EQ(mt::udp_sendrcv(datagrams.local(), "a datagram", patience).value(), "a datagram");
  });
}

TEST_P(Systemd, TheManagerHearsOfEachChange) {
  mt::run([] {
    Deployment server;
    const std::string path = server.folder / "notify";
    mt::DatagramSocket manager = mt::bind_datagram(mt::Endpoint::parse("unix:" + path).value()).value();
    const auto next = [&] {
      std::array<char, 256> bytes{};
      return std::string(bytes.data(), manager.receive(bytes, patience).value().size);
    };
    server.start(ECHO_SERVER, flags(), [&] { return set_variable("NOTIFY_SOCKET", path); });
    EXPECT_EQ(next(), "READY=1");
    server.signal(SIGHUP);
    EXPECT_THAT(next(), testing::StartsWith("RELOADING=1"));
    EXPECT_EQ(next(), "READY=1");
    server.upgrade();
    EXPECT_EQ(next(), fmt::format("MAINPID={}", server.master()));
    server.signal(SIGTERM);
    EXPECT_EQ(next(), "STOPPING=1");
  });
}

}  // namespace
}  // namespace servers
