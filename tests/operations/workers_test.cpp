// Where workers run, how they are replaced, and what clients can do to them.

#include <micro_thread/context/internal/checkers.h>
#include <micro_thread/sync/task_group.h>
#include <sched.h>
#include <sys/resource.h>

#include <deque>
#include <set>

#include "deployment.h"

namespace servers {
namespace {

using namespace std::chrono_literals;

class Workers : public InBothModes {};
RUN_IN_BOTH_MODES(Workers);

TEST_P(Workers, FewLongConnectionsSpreadEvenly) {
  mt::run([] {
    Deployment server("workers = 4\n");
    server.start(PROBE_SERVER, flags());
    std::deque<Client> clients;
    std::array<int, 4> shares{};
    for (int i = 0; i < 8; ++i) ++shares.at(std::stoul(clients.emplace_back(server.address()).ask("index")));
    EXPECT_THAT(shares, testing::Each(2));
  });
}

TEST_P(Workers, TheyAreTheMastersThreadsOrChildrenAndReachEachOthersMailboxes) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SERVER, flags());
    Client client(server.address());
    for (const int index : {0, 1}) {
      EXPECT_EQ(client.ask_number(fmt::format("ask {} index", index)), index);
      const pid_t pid = client.ask_number(fmt::format("ask {} pid", index));
      EXPECT_EQ(GetParam() == "threads" ? pid : status_of(pid).parent, server.master());
    }
  });
}

TEST_P(Workers, EachIsPinnedToItsOwnCpuAlsoAfterAnUpgrade) {
  mt::run([] {
    cpu_set_t allowed;
    ASSERT_EQ(::sched_getaffinity(0, sizeof allowed, &allowed), 0);
    Deployment server("workers = 2\npin = true\n");
    server.start(PROBE_SERVER, flags());
    for (int round = 0; round < 2; ++round) {
      Client client(server.address());
      const std::set<std::string> cpus{client.ask("ask 0 cpus"), client.ask("ask 1 cpus")};
      EXPECT_THAT(cpus, testing::Each(testing::MatchesRegex("[0-9]+")));
      EXPECT_EQ(std::ssize(cpus), std::min(2, CPU_COUNT(&allowed)));
      if (round == 1) server.folder.write("server.toml", "workers = 2\npin = false\n");
      server.upgrade();
    }
    EXPECT_EQ(std::ranges::count(Client(server.address()).ask("cpus"), ' ') + 1, CPU_COUNT(&allowed));
  });
}

TEST_P(Workers, WhatOneLogsBeforeItFailsToStartIsNotLost) {
  mt::run([] {
    Deployment server("workers = 1\n");
    server.folder.write("log-at-start");
    server.folder.write("fail-to-start");
    server.launch(PROBE_SERVER, flags());
    EXPECT_EQ(server.exit_code(), 1);
    EXPECT_EQ(server.times_logged("\"1 to go\""), 1);
  });
}

bool allow_few_descriptors() {
  const rlimit few{64, 64};
  return ::setrlimit(RLIMIT_NOFILE, &few) == 0;
}

TEST_P(Workers, OutOfDescriptorsTheyWaitQuietlyAndThenAcceptAgain) {
  if (mt::detail::under_asan()) GTEST_SKIP() << "a sanitizer needs descriptors itself";
  mt::run([] {
    Deployment server("workers = 1\n");
    server.start(PROBE_SERVER, flags(), allow_few_descriptors);
    const pid_t worker = Client(server.address()).ask_number("pid");
    const mt::TimePoint begin = mt::now();
    const auto cpu_before = status_of(worker).cpu_time;
    std::deque<Client> clients;
    for (int i = 0; i < 100; ++i) clients.emplace_back(server.address());
    server.await_log("Too many open files", 2);
    const int lines = server.times_logged("Too many open files");
    const mt::Duration waited = mt::now() - begin;
    EXPECT_LE(lines, waited / 1s + 1);
    EXPECT_LT(status_of(worker).cpu_time - cpu_before, waited / 3);

    clients.clear();
    EXPECT_EQ(Client(server.address()).ask_number("pid"), worker);
  });
}

TEST_P(Workers, ShortOfDescriptorsTheyLoseNoConnectionThatTheyPassOn) {
  if (mt::detail::under_asan()) GTEST_SKIP() << "a sanitizer needs descriptors itself";
  mt::run([] {
    Deployment server("workers = 3\n");
    server.start(ECHO_SERVER, flags(), allow_few_descriptors);
    std::deque<Client> clients;
    for (int i = 0; i < 200; ++i) clients.emplace_back(server.address()).send("waiting");
    mt::TaskGroup<> readers;
    for (Client& client : clients) {
      readers
          .spawn([&] {
            EXPECT_EQ(client.receive(), "waiting");
            client.stream.close();
          })
          .value();
    }
    readers.wait_all();
  });
}

TEST_P(Workers, AClientThatNeverReadsTakesBoundedMemoryAndOthersAreServed) {
  mt::run([] {
    Deployment server("workers = 1\n");
    server.start(PROBE_SERVER, flags());
    Client other(server.address());
    const pid_t worker = other.ask_number("pid");
    const long before = status_of(worker).resident_bytes;

    Client deaf(server.address());
    const std::string frame = frame_of(std::string(16'000, 'x'));
    long sent = 0;
    while (sent < 256 * mib && deaf.stream.write_all(frame, 500ms)) sent += std::ssize(frame);
    EXPECT_LT(sent, 256 * mib);
    EXPECT_EQ(other.ask("served"), "served");
    EXPECT_LT(status_of(worker).resident_bytes - before, 128 * mib);  // Room for a sanitizer's quarantine.
  });
}

TEST_P(Workers, HalfAFrameIsClosedAtTheReadTimeout) {
  mt::run([] {
    Deployment server;
    server.start(ECHO_SERVER, flags({"--timeouts.read", "200ms"}));
    Client idle(server.address());
    Client stalled(server.address());
    const mt::TimePoint begin = mt::now();
    stalled.write(frame_of("never whole").substr(0, 7));
    EXPECT_TRUE(stalled.gets_closed());
    EXPECT_GE(mt::now() - begin, 200ms);
    server.await_log("not whole after timeouts.read");
    EXPECT_EQ(idle.ask("still open"), "still open");
  });
}

TEST(WorkerThreads, OneThatHangsIsReportedAndTheOtherServes) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SERVER, {"--timeouts.hang", "1s"});
    Client victim(server.address());
    const int stuck = victim.ask_number("index");
    victim.send("hang");
    server.await_log(fmt::format("worker {} hangs", stuck));
    std::deque<Client> clients;
    for (int i = 0; i < 4; ++i) EXPECT_NE(clients.emplace_back(server.address()).ask_number("index"), stuck);
  });
}

Command as_processes(Command more = {}) {
  more.insert(more.end(), {"--mode", "processes"});
  return more;
}

TEST(WorkerProcesses, AReplacementThatCannotStartIsTriedAgainWithTheReloadedConfig) {
  mt::run([] {
    Deployment server("workers = 1\n");
    server.start(PROBE_SERVER, as_processes());
    server.folder.write("fail-to-start");
    Client(server.address()).send("crash");
    server.await_log("told to fail", 2);
    server.folder.write("server.toml", "workers = 1\n[app]\ngreeting = 'ahoy'\n");
    server.signal(SIGHUP);
    server.await_log("reloaded");
    server.folder.remove("fail-to-start");
    EXPECT_EQ(Client(server.address()).ask("greeting"), "ahoy");
  });
}

TEST(WorkerProcesses, OneThatHangsIsKilledAndReplaced) {
  mt::run([] {
    Deployment server("workers = 1\n");
    server.start(PROBE_SERVER, as_processes({"--timeouts.hang", "1s"}));
    Client victim(server.address());
    const pid_t worker = victim.ask_number("pid");
    victim.send("hang");
    EXPECT_TRUE(victim.gets_closed());
    server.await_log("worker 0 hangs");
    EXPECT_NE(Client(server.address()).ask_number("pid"), worker);
  });
}

TEST(WorkerProcesses, ConnectionsNotYetAcceptedOutliveAKilledOrReplacedWorker) {
  mt::run([] {
    for (const int number : {SIGKILL, SIGTERM}) {
      Deployment server("workers = 1\n");
      server.start(PROBE_SERVER, as_processes());
      const pid_t worker = Client(server.address()).ask_number("pid");
      freeze(worker);
      std::deque<Client> clients;
      for (int i = 0; i < 100; ++i) clients.emplace_back(server.address()).send("waiting");
      ::kill(worker, number);
      server.signal_group(SIGCONT);
      for (Client& client : clients) ASSERT_EQ(client.receive(), "waiting");
      server.await_log("starting another");
      for (Client& client : clients) ASSERT_NE(client.ask_number("pid"), worker);
    }
  });
}

TEST(WorkerProcesses, SigtermReplacesOneWithoutLoss) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SERVER, as_processes());
    Load load(server.address(), {"--pipeline", "4"});
    Client client(server.address());
    for (int round = 1; round <= 4; ++round) {
      const pid_t worker = client.ask_number("pid");
      client.send("hold");
      server.await_log("holding", round);
      ::kill(worker, SIGTERM);
      EXPECT_EQ(client.receive(), "held");
      server.await_log("has ended; starting another in 0 ms", round);
      EXPECT_NE(client.ask_number("pid"), worker);
    }
    load.expect_no_failure();
  });
}

TEST(WorkerProcesses, ReplacingTheOnlyOneKeepsAllItsConnections) {
  mt::run([] {
    Deployment server("workers = 1\n");
    server.start(PROBE_SERVER, as_processes({"--timeouts.drain", "100s"}));
    std::deque<Client> clients = crowd_at(server.address());
    const pid_t worker = clients.front().ask_number("pid");
    ::kill(worker, SIGTERM);
    server.await_log("starting another");
    for (Client& client : clients) {
      ASSERT_NE(client.ask_number("pid"), worker);
      client.stream.shutdown_write().value();
      ASSERT_TRUE(client.gets_closed());  // No other process has kept a copy.
    }
  });
}

TEST(WorkerProcesses, AStopClosesWhatAReplacedOneIsHandingOver) {
  mt::run([] {
    Deployment server("workers = 1\n");
    server.start(PROBE_SERVER, as_processes({"--timeouts.drain", "100s", "--timeouts.request", "100s"}));
    std::deque<Client> idle = crowd_at(server.address());
    Client busy(server.address());
    const pid_t worker = busy.ask_number("pid");
    busy.write(frame_of("hold") + frame_of("stall"));
    server.await_log("stalling");
    ::kill(worker, SIGTERM);
    EXPECT_EQ(busy.receive(), "held");
    server.signal(SIGTERM);
    for (Client& client : idle) ASSERT_TRUE(client.gets_closed());
  });
}

TEST(WorkerProcesses, AStopRefusesNewClientsAlsoWhileOneIsStarting) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SERVER, as_processes({"--timeouts.drain", "100s", "--timeouts.request", "100s"}));
    Client busy(server.address());
    const pid_t other = busy.ask_number(fmt::format("ask {} pid", 1 - busy.ask_number("index")));
    busy.send("stall");
    server.await_log("stalling");
    server.folder.write("wait-to-start");
    ::kill(other, SIGKILL);
    server.await_log("waiting to start");
    server.signal(SIGTERM);
    EXPECT_TRUE(eventually([&] { return server.refuses_connections(); }));
  });
}

TEST(WorkerProcesses, AReplacementTakesOverTheMailbox) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SERVER, as_processes());
    Client client(server.address());
    const std::string question = fmt::format("ask {} pid", 1 - client.ask_number("index"));
    const pid_t other = client.ask_number(question);
    ::kill(other, SIGKILL);
    server.await_log("was killed by SIGKILL");
    // A call fails while the mailbox has no reader, and that closes the connection.
    EXPECT_TRUE(eventually([&] {
      Client asker(server.address());
      asker.send(question);
      std::array<char, 64> reply{};
      return asker.stream.read_some(reply, patience).value_or(0) != 0;
    }));
    EXPECT_NE(client.ask_number(question), other);
  });
}

TEST(WorkerProcesses, NoneOutlivesAKilledMasterEvenIfItIsStuck) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SERVER, as_processes());
    Client client(server.address());
    const std::array workers{client.ask_number("ask 0 pid"), client.ask_number("ask 1 pid")};
    client.send("hang");
    server.await_log("hanging");
    server.signal(SIGKILL);
    for (const pid_t worker : workers) EXPECT_TRUE(eventually([&] { return status_of(worker).has_ended(); }));
  });
}

TEST(WorkerProcesses, AMasterWithAnotherThreadDoesNotFork) {
  mt::run([] {
    Deployment server;
    server.folder.write("start-a-thread");
    server.launch(PROBE_SERVER, as_processes());
    EXPECT_EQ(server.exit_code(), 1);
    EXPECT_THAT(server.log(), testing::HasSubstr("the master has 2 threads"));
  });
}

}  // namespace
}  // namespace servers
