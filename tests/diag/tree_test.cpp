#include <future>

#include "support/peers.h"
#include "support/process.h"

namespace {

using testing::Contains;
using testing::ContainsRegex;

std::vector<mt::TreeNode> own_nodes(const mt::InspectOptions& options = {}) {
  for (mt::SchedulerTree& tree : mt::inspect(options).value()) {
    if (tree.os_thread == ::gettid()) return std::move(tree.nodes);
  }
  return {};
}

/// Throws if there is none.
mt::TreeNode node_named(std::string_view name, const mt::InspectOptions& options = {}) {
  const std::vector<mt::TreeNode> nodes = own_nodes(options);
  const auto found = std::ranges::find(nodes, name, &mt::TreeNode::name);
  return nodes.at(static_cast<std::size_t>(found - nodes.begin()));
}

std::string wait_of(std::string_view name) {
  const mt::TreeNode node = node_named(name);
  return node.subjects.empty() ? node.operation : node.operation + " " + node.subjects.front();
}

[[gnu::noinline]] void wait_in_the_cellar() {
  std::array<volatile char, 40'000> ballast;
  for (volatile char& byte : ballast) byte = 0;
  EXPECT_FAILS(hang(), Errc::cancelled);
}

[[gnu::noinline]] void wait_in_the_attic() { EXPECT_FAILS(hang(), Errc::cancelled); }

}  // namespace

VIRTUAL_TEST(Tree, ChildrenStandUnderTheirParentsWithTheirTimes) {
  const auto parent = start(
      [] {
        const mt::DeadlineScope budget(10s);
        start([] { mt::sleep(5s); }, {.name = "child"}).join();
      },
      {.name = "parent"});
  mt::sleep(2s);
  const std::vector<mt::SchedulerTree> trees = mt::inspect().value();
  ASSERT_EQ(trees.size(), 1);
  EXPECT_EQ(trees[0].micro_threads, 3);
  EXPECT_THAT(
      mt::to_text(trees),
      testing::EndsWith("\n    #1 \"parent\": join, for 2.00 s, deadline in 8.00 s\n"
                        "      #2 \"child\": sleep, for 2.00 s, timer in 3.00 s, deadline in 8.00 s\n"));
}

VIRTUAL_TEST(Tree, AnOrphanIsNotAdoptedByWhoeverReusesItsParentsRecord) {
  start([] { mt::spawn_detached([] { hang(); }, {.name = "orphan"}).value(); }).join();
  const auto stranger = start([] { hang(); }, {.name = "stranger"});
  mt::sleep(1s);
  EXPECT_EQ(node_named("orphan").depth, 0);
  EXPECT_EQ(node_named("stranger").depth, 1);
}

VIRTUAL_TEST(Tree, NetworkWaitsNameTheOperationAndThePeer) {
  mt::configure_pool({.max_per_peer = 1}).value();
  const LineServer silent(LineServer::ignore);
  const DatagramServer mute([](auto&&...) {});
  mt::Listener listener = mt::listen(any_port()).value();
  const mt::Backend backend({.framing = mt::framing::line()}, {.addresses = {silent.address().to_string()}});
  const auto call = [&] { (void)mt::tcp_sendrcv(silent.address(), "x\n", mt::framing::line()); };
  const std::array tasks{start(call, {.name = "first"}), start(call, {.name = "second"}),
                         start([&] { (void)mt::udp_sendrcv(mute.address(), "x"); }, {.name = "udp"}),
                         start([&] { (void)listener.accept(); }, {.name = "door"}),
                         start([&] { (void)backend.call("x\n"); }, {.name = "shared"})};
  mt::sleep(1s);
  EXPECT_EQ(wait_of("first"), fmt::format("recv {}", silent.address()));
  EXPECT_EQ(wait_of("second"), fmt::format("wait for a connection to {}", silent.address()));
  EXPECT_EQ(wait_of("udp"), fmt::format("recv {}", mute.address()));
  EXPECT_EQ(wait_of("door"), fmt::format("accept {}", listener.local()));
  EXPECT_EQ(node_named("backend connection").depth, 0);
  EXPECT_EQ(wait_of("shared"), fmt::format("call {}", silent.address()));
}

VIRTUAL_TEST(Tree, ALockNamesItsHolderAndAMailboxItself) {
  mt::Mutex mutex;
  mt::Mailbox<int> empty({.name = "orders"});
  const mt::Mailbox<int> full({.name = "invoices", .capacity = 1});
  const auto hold = [&] {
    const std::lock_guard lock(mutex);
    hang();
  };
  const std::array tasks{
      start(hold, {.name = "holder"}), start([&] { (void)mutex.lock(1h); }, {.name = "locker"}),
      start([&] { (void)empty.receive(); }, {.name = "receiver"}),
      start([&] { (void)(full.address().send(1) && full.address().send(2)); }, {.name = "sender"})};
  mt::sleep(1s);
  EXPECT_THAT(wait_of("locker"), ContainsRegex("^lock 0x[0-9a-f]+ held by #1$"));
  EXPECT_EQ(wait_of("receiver"), "receive orders");
  EXPECT_EQ(wait_of("sender"), "send invoices");
}

VIRTUAL_TEST(Tree, BacktracesAreNamedAndTellAlikeWaitsApart) {
  const std::array tasks{start(wait_in_the_cellar, {.name = "deep"}),
                         start(wait_in_the_cellar, {.name = "twin"}),
                         start(wait_in_the_attic, {.name = "twin"})};
  mt::sleep(1s);
  EXPECT_EQ(node_named("twin").count, 2);
  EXPECT_THAT(node_named("deep").backtrace, testing::IsEmpty());
  const mt::TreeNode deep = node_named("deep", {.stacks = true});
  EXPECT_THAT(deep.stack_used, testing::AllOf(testing::Gt(40'000), testing::Lt(128 * 1024)));
#ifdef __x86_64__
  EXPECT_THAT(deep.backtrace, Contains(HasSubstr("wait_in_the_cellar()")));
  EXPECT_EQ(node_named("twin", {.stacks = true}).count, 1);
#endif
}

VIRTUAL_TEST(Tree, ACrowdIsOneLineAndOthersRunWhileItIsListed) {
  const int crowd = under_sanitizer() ? 2'000 : 30'000;
  mt::TaskSet connections;
  for (const int n : upto(crowd))
    connections.spawn([] { hang(); }, {.name = fmt::format("conn-{}", n)}).value();
  mt::sleep(1s);
  // The inspector counts as alive only between the first and the last of its slices.
  int turns_meanwhile = 0;
  const auto bystander = start([&] {
    for (; mt::check_interrupted(); mt::yield())
      turns_meanwhile += std::cmp_equal(mt::scheduler_stats().micro_threads, crowd + 2) ? 1 : 0;
  });
  const std::vector<mt::TreeNode> nodes = own_nodes({.stacks = true, .patience = 60s});
  ASSERT_EQ(nodes.size(), 3);
  EXPECT_EQ(nodes[1].name, "conn-*");
  EXPECT_EQ(nodes[1].count, crowd);
  EXPECT_GT(turns_meanwhile, 2);
}

VIRTUAL_TEST(Tree, NamesThatAllDifferAreGroupedToo) {
  mt::TaskSet users;
  for (std::string name = "abcdef"; std::ranges::next_permutation(name).found;)
    users.spawn([] { hang(); }, {.name = name}).value();
  mt::sleep(1s);
  EXPECT_EQ(own_nodes().size(), 66);
  EXPECT_EQ(node_named("*").count, 719 - 64);
}

SCHEDULER_TEST(Tree, ItWorksAtTheLimitOfMicroThreadsAndPastTheDeadline, .max_micro_threads = 1) {
  const auto only = start([] { hang(); }, {.name = "only"});
  const mt::DeadlineScope gone(0s);
  EXPECT_EQ(node_named("only", {.patience = 60s}).operation, "sleep");
  EXPECT_FAILS(mt::spawn([] {}), Errc::too_many_micro_threads);
}

VIRTUAL_TEST(Tree, NamesStayOnTheirLines) {
  mt::name_scheduler("a\nb");
  const auto task = start([] { hang(); }, {.name = "c\n\x1b[2Jd"});
  const std::string text = mt::to_text(mt::inspect().value());
  EXPECT_EQ(std::ranges::count(text, '\n'), 3) << text;
  EXPECT_EQ(text.find('\x1b'), std::string::npos);
}

TEST(Tree, AStuckSchedulerIsReportedBesideOneThatAnswers) {
  std::promise<void> release;
  const std::jthread stuck([&] {
    mt::run([&] {
      mt::name_scheduler("stuck");
      start([&] { release.get_future().wait(); }, {.name = "culprit"}).join();
    });
  });
  mt::run([] {
    EXPECT_TRUE(eventually([] {
      const std::string text = mt::to_text(mt::inspect({.patience = 50ms}).value());
      return testing::Value(text, ContainsRegex("\"stuck\".*\"culprit\", which is blocked in futex")) &&
             testing::Value(text, HasSubstr("#0 \"main\": inspect"));
    }));
  });
  release.set_value();
}

TEST(Tree, SchedulersMayComeAndGoWhileEveryReportIsTaken) {
  std::atomic<int> lives{0};
  const auto live = [&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++lives) {
      mt::run([] {
        const mt::Mailbox<int> mailbox({.name = "brief"});
        mt::exec_all_task(upto(20), [](int n) { mt::sleep(n * 20us); });
      });
    }
  };
  const mt::Watchdog watchdog = mt::Watchdog::start({.threshold = 60s}).value();
  const std::array threads{std::jthread(live), std::jthread(live)};
  while (lives < 200) {
    mt::Trace trace = mt::Trace::start({.events = 16}).value();
    for (const mt::SchedulerTree& tree : mt::inspect({.patience = 60s}).value()) {
      EXPECT_EQ(tree.stuck, "");
      EXPECT_THAT(tree.micro_threads, testing::AllOf(testing::Ge(1), testing::Le(22)));
    }
    EXPECT_OK(mt::read_metrics(60s));
    EXPECT_OK(trace.finish());
  }
  EXPECT_LE(mt::inspect().value().size(), 2);
}

REAL_TEST(Tree, AForkedChildSeesNoneOfItsParentsSchedulers) {
  EXPECT_TRUE(passes_in_child([] { EXPECT_EQ(mt::inspect().value().size(), 0); }));
}
