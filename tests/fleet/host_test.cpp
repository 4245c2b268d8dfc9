// CPUs, signal masks and addresses, as a host that is shared has them.

#include <fmt/ranges.h>
#include <micro_thread/base/detail/cgroup.h>
#include <micro_thread/client/udp.h>
#include <micro_thread/net/datagram_socket.h>
#include <micro_thread/service/scheduler_threads.h>
#include <micro_thread/sync/offload.h>

#include <bitset>

#include "server_process.h"
#include "support.h"

namespace servers {
namespace {

std::size_t cpu_limit_of(std::string_view groups, const std::map<std::string, std::string>& files) {
  const Folder root;
  std::filesystem::create_directories(root / "proc/self");
  root.write("proc/self/cgroup", groups);
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories(
        std::filesystem::path(root / ("sys/fs/cgroup/" + name)).parent_path());
    root.write("sys/fs/cgroup/" + name, text);
  }
  return mt::detail::cgroup_cpu_limit(root / "");
}

TEST(CpuQuota, TheLowestOfBothVersionsCountsRoundedUp) {
  EXPECT_EQ(cpu_limit_of("0::/\n", {{"cpu.max", "50000 100000\n"}}), 1U);
  EXPECT_EQ(cpu_limit_of("0::/\n", {{"cpu.max", "200000 100000\n"}}), 2U);
  EXPECT_EQ(cpu_limit_of("0::/\n", {{"cpu.max", "max 100000\n"}}), SIZE_MAX);
  EXPECT_EQ(cpu_limit_of("0::/pod/own\n",
                         {{"pod/cpu.max", "250000 100000\n"}, {"pod/own/cpu.max", "max 100000\n"}}),
            3U);
  const std::string version_1 = "4:cpuset:/\n3:cpu,cpuacct:/docker/unmounted\n";
  EXPECT_EQ(
      cpu_limit_of(version_1, {{"cpu/cpu.cfs_quota_us", "150000\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}),
      2U);
  EXPECT_EQ(
      cpu_limit_of(version_1, {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}),
      SIZE_MAX);
  EXPECT_EQ(cpu_limit_of("", {}), SIZE_MAX);
}

class Host : public InBothModes {};
RUN_IN_BOTH_MODES(Host);

TEST_P(Host, AHandlersThreadsMayUseEveryCpuUnlessPinIsAskedFor) {
  mt::run([] {
    Deployment free(one_worker);
    free.start(PROBE_SERVER, flags());
    EXPECT_EQ(Client(free.address()).ask("thread's cpus"),
              fmt::format("{}", fmt::join(mt::available_cpus(), " ")));
    Deployment pinned(one_worker);
    pinned.start(PROBE_SERVER, flags({"--pin"}));
    EXPECT_EQ(Client(pinned.address()).ask_number("thread's cpus"), mt::available_cpus().front());
  });
}

TEST_P(Host, AProgramThatAnyOfOurThreadsStartsBlocksNoSignal) {
  mt::run([] {
    Deployment server(one_worker);
    server.start(PROBE_SERVER, flags());
    EXPECT_THAT(Client(server.address()).ask("masks"), testing::MatchesRegex("(SigBlk:\t0+\n){3}"));
  });
}

TEST(SignalMasks, IdleThreadsOfOursLeaveASignalToOneThatBlocksItLater) {
  const auto threads = mt::SchedulerThreads::start({.count = 1}).value();
  const std::string status = fmt::format("/proc/self/task/{}/status", threads.run_on(0, ::gettid).value());
  mt::run([&] {
    const std::string offloaded = fmt::format("/proc/self/task/{}/status", mt::offload(::gettid).value());
    for (const std::string& path : {status, offloaded}) {
      EXPECT_TRUE(eventually([&] {
        const std::string text = read_file(path);
        return std::bitset<64>(std::stoull(text.substr(text.find("SigBlk:") + 7), nullptr, 16))
            .test(SIGTERM - 1);
      }));
    }
  });
}

TEST(SignalMasks, ABrokenPipeOnAThreadOfOursIsAnErrorAndNotTheEnd) {
  const auto write_to_nobody = [] {
    std::array<int, 2> ends{};
    if (::pipe(ends.data()) != 0 || ::close(ends[0]) != 0) return 0;
    const mt::UniqueFd open_end(ends[1]);
    return ::write(open_end.get(), "x", 1) < 0 ? errno : 0;
  };
  mt::run([&] {
    EXPECT_EQ(mt::SchedulerThreads::start({.count = 1}).value().run_on(0, write_to_nobody).value(), EPIPE);
    EXPECT_EQ(mt::offload(write_to_nobody).value(), EPIPE);
  });
}

mt::Endpoint endpoint_at(std::string_view host, std::uint16_t port) {
  return mt::Endpoint::parse(fmt::format("{}:{}", host, port)).value();
}

/// Runs `body` in a network namespace of its own, where wildcard addresses reach nothing but loopback.
void in_own_network(const std::function<void()>& body) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  if (std::getenv("IS_IN_OWN_NETWORK") != nullptr) {
    mt::run(body);
    return;
  }
  const Command enter{
      find_program("unshare").value_or("unshare"),
      "--map-root-user",
      "--net",
      "sh",
      "-c",
      R"(PATH=$PATH:/usr/sbin; ip link set lo up && grep -q lo /proc/net/if_inet6 && exec "$@")",
      "sh"};
  Command probe = enter;
  probe.emplace_back("true");
  if (ChildProcess(probe).wait() != 0) GTEST_SKIP() << "no network namespace with IPv6 can be made here";
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  Command again = enter;
  again.insert(again.end(), {std::filesystem::read_symlink("/proc/self/exe"),
                             fmt::format("--gtest_filter={}.{}", test.test_suite_name(), test.name())});
  ChildProcess inner(again, with({{"IS_IN_OWN_NETWORK", "1"}}));
  EXPECT_EQ(inner.wait(), 0) << inner.output();
  EXPECT_THAT(inner.output(), testing::HasSubstr("PASSED  ] 1 test"));
}

TEST(Wildcards, BothFamiliesAreServedWithOneAddressOrWithTwo) {
  in_own_network([] {
    for (const Command& listen :
         {Command{"--listen", "0.0.0.0:9000", "--listen", "[::]:9000"},
          Command{"--listen", "[::]:9000", "--listen", "0.0.0.0:9000"}, Command{"--listen", "[::]:9000"}}) {
      Deployment server("workers = 1\n");
      server.start(ECHO_SERVER, listen);
      for (const char* host : {"127.0.0.1", "127.0.0.2", "[::1]"}) {
        EXPECT_EQ(Client(endpoint_at(host, 9000)).ask("a frame"), "a frame");
        EXPECT_EQ(mt::udp_sendrcv(endpoint_at(host, 9000), "a datagram", patience).value(), "a datagram");
      }
    }
  });
}

TEST(Wildcards, AnIpv4BroadcastGetsAReply) {
  in_own_network([] {
    for (const char* address : {"[::]:9000", "0.0.0.0:9000"}) {
      Deployment server("workers = 1\n");
      server.start(ECHO_SERVER, {"--listen", address});
      mt::DatagramSocket client = mt::bind_datagram(endpoint_at("127.0.0.1", 0)).value();
      const int on = 1;
      ASSERT_EQ(::setsockopt(client.fd(), SOL_SOCKET, SO_BROADCAST, &on, sizeof on), 0);
      const mt::Endpoint everyone = endpoint_at("127.255.255.255", 9000);
      ASSERT_EQ(::sendto(client.fd(), "hello", 5, 0, everyone.data(), everyone.size()), 5);
      std::array<char, 16> reply{};
      EXPECT_EQ(client.receive(reply, patience).value().size, 5U);
    }
  });
}

}  // namespace
}  // namespace servers
