// mt-host, with probe/probe_plugin.cpp and the example.

#include <micro_thread/client/tcp.h>
#include <micro_thread/client/udp.h>

#include "deployment.h"
#include "server_kinds.h"

namespace servers {
namespace {

struct Host : Deployment {
  explicit Host(Command flags = {}) : Deployment("workers = 1\n") {
    flags.emplace_back(PROBE_PLUGIN);
    start(MT_HOST, flags);
  }

  [[nodiscard]] std::string ask_by_udp(std::string_view body) const {
    return std::string(mt::udp_sendrcv(address(), frame_of(body), patience).value().view().substr(4));
  }
};

TEST(Plugin, ItIsStartedInBothRolesAndFinishedOnce) {
  mt::run([] {
    Host host({"--plugin-config", "my.conf"});
    EXPECT_EQ(Client(host.address()).ask("state"), "12 1");
    host.await_log(R"(info worker=0 "probe_plugin has role 2\nand config my.conf")");
    host.signal(SIGTERM);
    EXPECT_EQ(host.exit_code(), 0);
    EXPECT_EQ(host.times_logged("fini with 0 messages"), 1);
    EXPECT_EQ(host.times_logged("too fine"), 0);
  });
}

TEST(Plugin, ItCutsFramesHoweverTheyArrive) {
  mt::run([] {
    const Host host;
    Client client(host.address());
    const std::string large(3'000'000, 'x');
    client.write(frame_of("one") + frame_of(large) + frame_of("three").substr(0, 2));
    EXPECT_EQ(client.receive(), "one");
    EXPECT_TRUE(client.receive() == large);
    client.write(frame_of("three").substr(2));
    EXPECT_EQ(client.receive(), "three");
    client.write("malformed");
    EXPECT_TRUE(client.gets_closed());
  });
}

TEST(Plugin, AFlowTakesLateRepliesAndADatagramOnlyOne) {
  mt::run([] {
    const Host host;
    Client client(host.address());
    EXPECT_EQ(client.ask("later"), "from the loop");
    EXPECT_EQ(client.ask("twice"), "first");
    EXPECT_EQ(client.receive(), "second");
    EXPECT_EQ(host.ask_by_udp("later"), "from the loop");
    EXPECT_EQ(host.ask_by_udp("message"), "mine");
    EXPECT_EQ(host.ask_by_udp("twice"), "first");
    host.await_log("the second reply gave -1");
  });
}

TEST(Plugin, NoOtherReplyComesBetweenThePartsOfOne) {
  mt::run([] {
    const Host host;
    Client client(host.address());
    client.write(frame_of("in parts") + frame_of("in parts") + frame_of("in parts"));
    for (int i = 0; i < 3; ++i) {
      EXPECT_EQ(client.receive().size(), 8'000'000);
      EXPECT_TRUE(client.receive() == "the end");
    }
  });
}

TEST(Plugin, ItLearnsBothAddresses) {
  mt::run([] {
    const Host host;
    Client client(host.address());
    const std::string local = fmt::format("{}:{}", INADDR_LOOPBACK, host.address().port());
    EXPECT_EQ(client.ask("addresses"),
              fmt::format("1 {} {}:{} now", local, INADDR_LOOPBACK, client.stream.local().port()));
    EXPECT_THAT(host.ask_by_udp("addresses"),
                testing::StartsWith(fmt::format("2 {} {}:", local, INADDR_LOOPBACK)));
  });
}

TEST(Plugin, AFailureClosesItsFlowAlone) {
  mt::run([] {
    const Host host;
    Client bystander(host.address());
    for (const char* body : {"fail", "throw", "message fails", "message throws"}) {
      Client client(host.address());
      client.send(body);
      EXPECT_TRUE(client.gets_closed()) << body;
    }
    Client leaving(host.address());
    EXPECT_EQ(leaving.ask("goodbye"), "goodbye");
    EXPECT_TRUE(leaving.gets_closed());
    EXPECT_EQ(bystander.ask("count"), "00");
  });
}

TEST(Plugin, MessagesOverlapUpToTheirBoundAndAStopWaitsForThem) {
  mt::run([] {
    Host host;
    Client client(host.address());
    for (int i = 0; i < 3; ++i) client.send("message waits");
    EXPECT_EQ(client.ask("message waits"), "busy");
    EXPECT_EQ(client.ask("count"), "33");
    host.signal(SIGTERM);
    host.await_log("stopping");
    host.folder.write("go");
    for (int i = 0; i < 3; ++i) EXPECT_EQ(client.receive(), "waited");
    EXPECT_EQ(host.exit_code(), 0);
    EXPECT_EQ(host.times_logged("fini with 0 messages"), 1);
  });
}

TEST(Plugin, ACrashedWorkerIsReplacedAndAnUpgradeLosesNothing) {
  mt::run([] {
    Host host;
    Client doomed(host.address());
    doomed.send("crash");
    EXPECT_TRUE(doomed.gets_closed());
    Client kept(host.address());
    EXPECT_EQ(kept.ask("message"), "mine");
    Load load(host.address(), {"--connections", "8"});
    for (int i = 0; i < 3; ++i) host.upgrade();
    load.expect_no_failure();
    EXPECT_EQ(kept.ask("message"), "mine");
  });
}

TEST(Plugin, WhatCannotBeLoadedIsNamed) {
  mt::run([] {
    const auto expect = [](const Command& flags, int code, std::string_view words) {
      Deployment host;
      host.folder.write("text.so", "no library");
      host.launch(MT_HOST, flags);
      EXPECT_EQ(host.exit_code(), code);
      EXPECT_THAT(host.log(), testing::HasSubstr(words));
    };
    expect({}, 1, "mt-host PLUGIN.so");
    expect({"absent.so"}, 2, "\"absent.so\": No such file");
    expect({"text.so"}, 1, "cannot load the plug-in \"text.so\"");
    expect({PARTIAL_PLUGIN}, 1, "has no extern \"C\" spp_handle_process");
    expect({PROBE_PLUGIN, "--plugin-config", "refuse"}, 1, "returned 7 for the proxy role");
    expect({PROBE_PLUGIN, "--mode", "threads"}, 2, "processes");
  });
}

TEST(Plugin, TheExampleFansOut) {
  need_server(redis);
  if (IsSkipped() || HasFailure()) return;
  mt::run([] {
    const ServerProcess cache(redis);
    const ReservedPort closed;
    Deployment host;
    host.folder.write("backends.txt", fmt::format("127.0.0.1 {}\r\n127.0.0.1 {}\r\n", closed.address().port(),
                                                  cache.address().port()));
    host.start(MT_HOST, {FAN_OUT_PLUGIN, "--plugin-config", "backends.txt"});
    EXPECT_EQ(mt::tcp_sendrcv(host.address(), "PING\n", mt::framing::line(), patience).value(),
              "(failed) | +PONG\r\n");
  });
}

}  // namespace
}  // namespace servers
