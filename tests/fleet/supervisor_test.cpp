// What balancers and service managers see of a stop, a reload and an upgrade.

#include <micro_thread/http/client.h>
#include <micro_thread/net/datagram_socket.h>
#include <micro_thread/sync/task_set.h>

#include "reserved_port.h"
#include "server_process.h"
#include "support.h"

namespace servers {
namespace {

using namespace std::chrono_literals;

class Supervisor : public InBothModes {};
RUN_IN_BOTH_MODES(Supervisor);

TEST_P(Supervisor, ALameDuckServesNewClientsWhileItIsNotReady) {
  mt::run([] {
    Deployment server(one_worker);
    server.start(PROBE_SERVER, flags({"--timeouts.lame-duck=100s"}));
    EXPECT_EQ(fetch(server, "/readyz").status, 200);
    server.signal(SIGTERM);
    EXPECT_TRUE(eventually([&] { return fetch(server, "/readyz").status == 503; }));
    EXPECT_EQ(fetch(server, "/healthz").status, 200);
    server.signal(SIGTERM);
    EXPECT_EQ(Client(server.address()).ask("hello"), "hello");
    server.signal(SIGINT);
    EXPECT_EQ(server.exit_code(), 0);
  });
}

TEST_P(Supervisor, AReloadWhileASuccessorStartsReachesIt) {
  mt::run([] {
    Deployment server(one_worker);
    server.start(PROBE_SERVER, flags());
    server.folder.write("wait-to-start");
    server.signal(SIGUSR2);
    server.await_log("waiting to start");
    server.folder.write("server.toml", std::string(one_worker) + "app.greeting = \"new\"\n");
    server.signal(SIGHUP);
    server.await_log("the greeting is now new");
    server.folder.remove("wait-to-start");
    EXPECT_EQ(server.exit_code(), 0);
    server.await_log("the greeting is now new", 2);
    EXPECT_EQ(Client(server.address()).ask("greeting"), "new");
  });
}

/// Stands for systemd's notify socket.
struct Manager {
  explicit Manager(const Deployment& server) : path(server.folder / "notify") {}

  std::string next(mt::Deadline deadline = patience) {
    std::array<char, 256> bytes{};
    const auto got = socket.receive(bytes, deadline);
    return {bytes.data(), got ? got->size : 0};
  }

  std::string path;
  mt::DatagramSocket socket = mt::bind_datagram(mt::Endpoint::parse("unix:" + path).value()).value();
};

TEST_P(Supervisor, AReloadIsStampedWithTheClockAndEndsAfterOnReload) {
  mt::run([] {
    Deployment server(one_worker);
    Manager manager(server);
    server.start(PROBE_SERVER, flags(), with({{"NOTIFY_SOCKET", manager.path}}));
    EXPECT_EQ(manager.next(), "READY=1");
    const auto microseconds = [] { return std::chrono::steady_clock::now().time_since_epoch() / 1us; };
    const auto before = microseconds();
    server.signal(SIGHUP);
    const std::string reloading = manager.next();
    ASSERT_THAT(reloading, testing::StartsWith("RELOADING=1\nMONOTONIC_USEC="));
    EXPECT_THAT(std::stoll(reloading.substr(reloading.rfind('=') + 1)),
                testing::AllOf(testing::Ge(before), testing::Le(microseconds())));
    EXPECT_EQ(manager.next(), "READY=1");
    server.folder.write("stall-at-reload");
    server.signal(SIGHUP);
    EXPECT_THAT(manager.next(), testing::StartsWith("RELOADING=1"));
    server.await_log("stalling");
    server.signal(SIGTERM);
    EXPECT_EQ(manager.next(), "STOPPING=1") << "it was not ready, as on_reload had not returned";
  });
}

TEST_P(Supervisor, ReadyWaitsForRoomInAFullSocket) {
  mt::run([] {
    Deployment server(one_worker);
    Manager manager(server);
    const mt::Endpoint address = manager.socket.local();
    // Each sender has a bound of its own, which may be the lower one.
    for (bool has_room = true; has_room;) {
      const mt::UniqueFd filler(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
      has_room = ::sendto(filler.get(), "x", 1, MSG_DONTWAIT, address.data(), address.size()) == 1;
    }
    server.start(PROBE_SERVER, flags(), with({{"NOTIFY_SOCKET", manager.path}}));
    EXPECT_EQ(fetch(server, "/readyz").status, 200);
    std::string state = manager.next();
    while (state == "x") state = manager.next();
    EXPECT_EQ(state, "READY=1");
  });
}

TEST(Watchdog, PingsStopWhenEveryWorkerHangs) {
  mt::run([] {
    Deployment server(one_worker);
    Manager manager(server);
    server.start(PROBE_SERVER, {"--timeouts.hang=300ms"},
                 with({{"NOTIFY_SOCKET", manager.path}, {"WATCHDOG_USEC", "40000"}}));
    EXPECT_EQ(manager.next(), "READY=1");
    EXPECT_EQ(manager.next(), "WATCHDOG=1");
    Client client(server.address());
    client.send("hang");
    server.await_log("hanging");
    EXPECT_TRUE(eventually([&] { return manager.next(500ms).empty(); }));
  });
}

TEST(RollingRestart, ThreeReplicasBehindHaproxyLoseNoRequest) {
  need_program("haproxy");
  if (IsSkipped() || HasFailure()) return;
  mt::run([] {
    const ReservedPort front;
    const std::array<ReservedPort, 3> ports;
    const std::array<ReservedPort, 3> admins;
    std::array<std::optional<Deployment>, 3> replicas;
    const auto start = [&](std::size_t index) {
      replicas.at(index).emplace(fmt::format(
          "workers = 1\nlisteners.http = \"{}\"\nadmin = \"{}\"\ntimeouts.lame_duck = \"1500ms\"\n",
          ports.at(index).address(), admins.at(index).address()));
      replicas.at(index)->start(PROBE_SERVER);
    };
    // With no retries, so that the proxy hides no failure.
    std::string config = fmt::format(
        "global\n nbthread 1\n maxconn 100\nlisten front\n mode http\n bind {}\n retries 0\n option httpchk "
        "GET /readyz\n"
        " timeout connect 30s\n timeout client 30s\n timeout server 30s\n timeout check 30s\n",
        front.address());
    for (std::size_t index = 0; index < replicas.size(); ++index) {
      start(index);
      config += fmt::format(" server r{} {} check port {} inter 100ms fall 1 rise 1\n", index,
                            ports.at(index).address(), admins.at(index).address().port());
    }
    const Folder folder;
    folder.write("haproxy.cfg", config);
    ChildProcess proxy({find_program("haproxy").value(), "-db", "-f", folder / "haproxy.cfg"});
    ASSERT_TRUE(eventually([&] { return mt::connect(front.address(), patience).has_value(); }))
        << proxy.output();

    const mt::http::Client client({.url = "http://" + front.address().to_string()});
    std::map<std::string, int> answers;
    bool is_over = false;
    mt::TaskSet callers;
    const auto call = [&] {
      while (!is_over && mt::sleep(2ms)) {
        const auto response = client.send({.url = "/pid", .idempotent = false});
        ++answers[!response        ? response.error().message()
                  : response->ok() ? response->body
                                   : fmt::format("status {}", response->status)];
      }
    };
    for (int caller = 0; caller < 8; ++caller) callers.spawn(call).value();
    const auto has_answered = [&](std::size_t index) {
      return eventually([&] { return answers.contains(fmt::format("{};", replicas.at(index)->master())); });
    };
    for (std::size_t index = 0; index < replicas.size(); ++index) {
      ASSERT_TRUE(has_answered(index));
      replicas.at(index)->signal(SIGTERM);
      EXPECT_EQ(replicas.at(index)->exit_code(), 0);
      start(index);
      ASSERT_TRUE(has_answered(index));
    }
    is_over = true;
    callers.wait().value();
    EXPECT_THAT(answers, testing::AllOf(testing::SizeIs(6),
                                        testing::Each(testing::Key(testing::MatchesRegex("[0-9]+;")))))
        << proxy.output();
  });
}

}  // namespace
}  // namespace servers
