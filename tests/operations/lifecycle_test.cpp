// Starting, reloading and stopping.

#include <micro_thread/client/udp.h>
#include <micro_thread/net/listener.h>

#include "deployment.h"

namespace servers {
namespace {

using testing::HasSubstr;
using testing::Not;

class Lifecycle : public InBothModes {};
RUN_IN_BOTH_MODES(Lifecycle);

TEST_P(Lifecycle, EchoServerEchoesFramesAndDatagramsOnOneAddress) {
  mt::run([] {
    Deployment server;
    server.start(ECHO_SERVER, flags());
    EXPECT_EQ(Client(server.address()).ask("a frame"), "a frame");
    EXPECT_EQ(mt::udp_sendrcv(server.address(), "a datagram", patience).value(), "a datagram");
    EXPECT_EQ(server.folder.read("server.pid"), fmt::format("{}\n", server.master()));
  });
}

void expect_orderly_stop(void (Deployment::*send)(int) const, int number) {
  Deployment server;
  server.start(PROBE_SERVER, InBothModes::flags());
  Client idle(server.address());
  const pid_t worker = idle.ask_number("pid");
  Client busy(server.address());
  busy.write(frame_of("hold") + frame_of("behind it"));
  server.await_log("holding");

  (server.*send)(number);
  EXPECT_TRUE(idle.gets_closed());
  EXPECT_EQ(busy.receive(), "held");
  EXPECT_EQ(busy.receive(), "behind it");
  EXPECT_TRUE(busy.gets_closed());
  EXPECT_EQ(server.exit_code(), 0);
  EXPECT_FALSE(server.folder.has("server.pid"));
  EXPECT_TRUE(status_of(worker).has_ended());
  EXPECT_EQ(server.times_logged("on_stop ran"), 2);
  EXPECT_THAT(server.log(), Not(testing::ContainsRegex("Z (error|warning) |starting another")));
}

TEST_P(Lifecycle, AStopClosesIdleConnectionsAndFinishesAcceptedRequests) {
  mt::run([] {
    for (const int number : {SIGTERM, SIGINT}) expect_orderly_stop(&Deployment::signal, number);
  });
}

TEST_P(Lifecycle, ASignalToTheWholeGroupIsOneOrderlyStop) {
  mt::run([] {
    for (const int number : {SIGTERM, SIGINT}) expect_orderly_stop(&Deployment::signal_group, number);
  });
}

TEST_P(Lifecycle, ASignalToTheWholeGroupDoesNotWaitForIdleConnections) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SERVER, flags({"--timeouts.drain", "100s"}));
    const std::deque<Client> clients = crowd_at(server.address());
    server.signal_group(SIGINT);
    EXPECT_EQ(server.exit_code(), 0);
  });
}

TEST_P(Lifecycle, AnIdleWorkerKeepsItsMailboxOpenForOneThatIsLateToStop) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SERVER, flags());
    Client client(server.address());
    const int other = 1 - client.ask_number("index");
    client.send(fmt::format("nap ask {} index", other));
    server.await_log("napping");
    server.signal(SIGTERM);
    EXPECT_EQ(client.receive(), std::to_string(other));
    EXPECT_EQ(server.exit_code(), 0);
  });
}

TEST_P(Lifecycle, AStopDoesNotWaitForOnReload) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SERVER, flags({"--timeouts.start", "100s", "--timeouts.drain", "1s"}));
    server.folder.write("stall-at-reload");
    server.signal(SIGHUP);
    server.await_log("stalling", 2);
    server.signal(SIGTERM);
    EXPECT_EQ(server.exit_code(), 0);
    EXPECT_EQ(server.times_logged("on_stop ran"), 2);
  });
}

TEST_P(Lifecycle, AStopDuringTheStartExitsWithZero) {
  mt::run([] {
    for (const auto send : {&Deployment::signal, &Deployment::signal_group}) {
      Deployment server;
      server.folder.write("wait-to-start");
      server.launch(PROBE_SERVER, flags({"--timeouts.start", "100s"}));
      server.await_log("waiting to start", 2);
      (server.*send)(SIGTERM);
      EXPECT_EQ(server.exit_code(), 0);
      EXPECT_FALSE(server.folder.has("server.pid"));
      EXPECT_THAT(server.log(), Not(HasSubstr("serving with")));
    }
  });
}

TEST_P(Lifecycle, ARequestThatOutlastsTheDrainIsCutOff) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SERVER, flags({"--timeouts.drain", "50ms", "--timeouts.request", "100s"}));
    Client client(server.address());
    client.send("stall");
    server.await_log("stalling");
    server.signal(SIGTERM);
    EXPECT_TRUE(client.gets_closed());
    EXPECT_EQ(server.exit_code(), 0);
    EXPECT_THAT(server.log(), HasSubstr("cutting off 1 requests"));
  });
}

TEST_P(Lifecycle, AStuckWorkerCannotPreventTheExit) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SERVER, flags({"--timeouts.drain", "50ms", "--timeouts.stop", "50ms"}));
    Client client(server.address());
    client.send("hang");
    server.await_log("hanging");
    server.signal(SIGTERM);
    EXPECT_EQ(server.exit_code(), 1);
    EXPECT_THAT(server.log(), HasSubstr("has not ended within"));
    EXPECT_FALSE(server.folder.has("server.pid"));
  });
}

TEST_P(Lifecycle, AReloadReachesEveryWorkerAndReopensTheLog) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SERVER, flags({"--log.file", "server.log"}));
    Client client(server.address());
    std::filesystem::rename(server.folder / "server.log", server.folder / "rotated.log");
    server.folder.write("server.toml", "workers = 3\n[app]\ngreeting = 'ahoy'\n");
    server.signal(SIGHUP);
    server.await_log("the greeting is now ahoy", 2);
    server.await_log("a reload cannot change workers");
    EXPECT_EQ(client.ask("greeting"), "ahoy");
    EXPECT_EQ(client.ask("count"), "2");
    EXPECT_THAT(server.folder.read("rotated.log"), Not(HasSubstr("ahoy")));
  });
}

TEST_P(Lifecycle, AReloadDuringTheStartIsNotLost) {
  mt::run([] {
    Deployment server;
    server.folder.write("wait-to-start");
    server.launch(PROBE_SERVER, flags());
    server.await_log("waiting to start", 2);
    server.folder.write("server.toml", "workers = 2\n[app]\ngreeting = 'ahoy'\n");
    server.signal(SIGHUP);
    server.await_log("reloaded");
    server.folder.remove("wait-to-start");
    server.await_log("serving with");
    EXPECT_EQ(Client(server.address()).ask("greeting"), "ahoy");
  });
}

TEST_P(Lifecycle, AReloadOfABrokenConfigChangesNothingAndSaysWhy) {
  mt::run([] {
    Deployment server("workers = 2\n[app]\ngreeting = 'ahoy'\n");
    server.start(PROBE_SERVER, flags());
    server.folder.write("server.toml", "workers = 2\n[app]\ngreting = 'hi'\n");
    server.signal(SIGHUP);
    server.await_log("the reload failed");
    EXPECT_THAT(server.log(), testing::ContainsRegex("server.toml:3.*app.greeting"));
    EXPECT_EQ(Client(server.address()).ask("greeting"), "ahoy");
  });
}

/// Expects it to end by itself with `code`, and returns what it wrote.
std::string run_to_end(Deployment& server, const Command& flags, int code) {
  server.launch(PROBE_SERVER, flags);
  EXPECT_EQ(server.exit_code(), code);
  EXPECT_FALSE(server.folder.has("server.pid"));
  return server.log();
}

TEST_P(Lifecycle, AFailedStartExitsWithOneAndTheCause) {
  mt::run([] {
    Deployment server;
    const mt::Listener taken = mt::listen(mt::Endpoint::parse("127.0.0.1:0").value()).value();
    EXPECT_THAT(run_to_end(server, flags({"--listen", taken.local().to_string()}), 1),
                HasSubstr(fmt::format("{}: Address already in use", taken.local())));
    EXPECT_THAT(run_to_end(server, flags({"--pid-file", "nowhere/pid"}), 1),
                testing::ContainsRegex("nowhere/pid.*No such file"));
    server.folder.write("wait-to-start");
    EXPECT_THAT(run_to_end(server, flags({"--timeouts.start", "50ms"}), 1),
                testing::ContainsRegex("worker . (cannot start|has not started)"));
    server.folder.write("fail-to-start");
    EXPECT_THAT(run_to_end(server, flags(), 1), HasSubstr("cannot start: told to fail"));
  });
}

TEST_P(Lifecycle, AStartThatHangsExitsWithOneAndTheCause) {
  mt::run([] {
    Deployment server;
    server.folder.write("hang-at-start");
    const Command timeouts{"--timeouts.start=50ms", "--timeouts.stop=50ms", "--timeouts.drain=100s"};
    EXPECT_THAT(run_to_end(server, flags(timeouts), 1), HasSubstr("has not started within timeouts.start"));
  });
}

TEST(CommandLine, BadFlagsAndBadConfigFilesExitWithTwo) {
  mt::run([] {
    Deployment server;
    EXPECT_THAT(run_to_end(server, {"--wrokers", "2"}, 2), HasSubstr("the nearest is --workers"));
    EXPECT_THAT(run_to_end(server, {"--mode", "fibers"}, 2), HasSubstr("--mode"));
    server.folder.write("server.toml", "\nwrokers = 2\n");
    for (const Command& flags : {Command{}, Command{"--check-config"}})
      EXPECT_THAT(run_to_end(server, flags, 2), testing::ContainsRegex("server.toml:2.*workers"));
    server.folder.remove("server.toml");
    EXPECT_THAT(run_to_end(server, {}, 2), testing::ContainsRegex("server.toml.*No such file"));
  });
}

TEST(CommandLine, HelpAndCheckConfigExitWithZeroAndBindNothing) {
  mt::run([] {
    Deployment server("[app]\ngreeting = 'ahoy'\n");
    const mt::Listener taken = mt::listen(mt::Endpoint::parse("127.0.0.1:0").value()).value();
    EXPECT_THAT(run_to_end(server, {"--check-config", "--listen", taken.local().to_string()}, 0),
                HasSubstr("ahoy"));
    EXPECT_THAT(run_to_end(server, {"--help"}, 0), HasSubstr("--greeting"));
  });
}

}  // namespace
}  // namespace servers
