#include "support/process.h"
#include "support/test.h"

namespace {

std::string scrape() { return mt::to_prometheus(mt::read_metrics(60s).value()); }

auto has_line(std::string_view line) { return HasSubstr(fmt::format("\n{}\n", line)); }

}  // namespace

// A series lasts as long as its process, hence the children.
TEST(Metrics, TheProgramsOwnAddUpOverThreads) {
  EXPECT_TRUE(passes_in_child([] {
    const auto count = [] {
      const mt::Counter orders("orders_total", "Orders", {{"shop", "a\"b\\c\nd\xff"}});
      for (int n = 0; n < 1000; ++n) orders.add();
    };
    std::jthread other(count);
    count();
    other.join();
    const mt::Gauge level("level", "Two\nlines");
    level.set(2);
    level.add(-0.5);
    const mt::Latency latency("wait_seconds", "Waits");
    for (const mt::Duration wait : {1000ms, 1500ms, 60'000ms}) latency.record(wait);
    const std::string text = scrape();
    EXPECT_THAT(text, testing::StartsWith("# HELP level Two\\nlines\n# TYPE level gauge\nlevel 1.5\n"));
    for (const char* line :
         {"orders_total{shop=\"a\\\"b\\\\c\\nd\xef\xbf\xbd\"} 2000", "# TYPE wait_seconds histogram",
          "wait_seconds_bucket{le=\"0.5\"} 0", "wait_seconds_bucket{le=\"1\"} 1",
          "wait_seconds_bucket{le=\"10\"} 2", "wait_seconds_bucket{le=\"+Inf\"} 3", "wait_seconds_sum 62.5",
          "wait_seconds_count 3"})
      EXPECT_THAT(text, has_line(line));
  }));
}

TEST(Metrics, HistogramsTakeTheirOwnBuckets) {
  const mt::Latency waits("own_wait_seconds", "Waits", {}, {100ms, 1min});
  for (const mt::Duration wait : {mt::Duration(100ms), mt::Duration(2s), mt::Duration(2min)})
    waits.record(wait);
  const mt::Distribution sizes("own_size_bytes", "Sizes", {{"kind", "a"}}, {0, 1024});
  for (const double size : {-1.0, 5.0, 1024.0, 2000.0}) sizes.record(size);
  const std::string text = mt::to_prometheus(mt::read_metrics().value());
  EXPECT_THAT(text, HasSubstr(R"(# TYPE own_size_bytes histogram
own_size_bytes_bucket{kind="a",le="0"} 1
own_size_bytes_bucket{kind="a",le="1024"} 3
own_size_bytes_bucket{kind="a",le="+Inf"} 4
own_size_bytes_sum{kind="a"} 3029
own_size_bytes_count{kind="a"} 4
)"));
  EXPECT_THAT(text, HasSubstr(R"(
own_wait_seconds_bucket{le="0.1"} 1
own_wait_seconds_bucket{le="60"} 2
own_wait_seconds_bucket{le="+Inf"} 3
)"));
  for (const std::vector<double>& bad : {std::vector<double>{}, {2, 1}, {1, 1}, {1, INFINITY}, {NAN}})
    EXPECT_THROW(mt::Distribution("own_other", "", {}, bad), mt::BadResult);
  EXPECT_THROW(mt::Latency("own_wait_seconds", "", {{"with", "the usual buckets"}}), mt::BadResult);
}

TEST(Metrics, AHistogramsSumGrowsByExactlyWhatIsRecorded) {
  mt::Histogram latency;
  for (int call = 0; call < 1'000'000; ++call) latency.record(call % 2 == 0 ? 1000ns : 1001ns);
  // Its mean is now rounded down, where before it was rounded up.
  latency.record(10ns);
  EXPECT_DOUBLE_EQ(latency.sum().count(), 1.000'500'010);
}

TEST(Metrics, BadNamesAndEndlessSeriesAreRefused) {
  EXPECT_TRUE(passes_in_child([] {
    for (const char* name : {"", "1st", "a b", "a\n", "__own"})
      EXPECT_THROW(mt::Counter(name, "help"), mt::BadResult) << name;
    EXPECT_THROW(mt::Counter("a", "help", {{"le", "1"}}), mt::BadResult);
    for (const int n : upto(10'000)) mt::Counter("a", "help", {{"n", std::to_string(n)}}).add();
    EXPECT_THROW(mt::Counter("a", "help"), mt::BadResult);
    EXPECT_THROW(mt::Gauge("a", "help", {{"n", "1"}}), mt::BadResult);
    EXPECT_NO_THROW(mt::Counter("a", "help", {{"n", "1"}}));
  }));
}

MT_TEST(Metrics, PoolsBackendsAndNamedMailboxesAreCoveredWhileTheyLive, .runs = 2) {
  mt::name_scheduler("s");
  const auto server = mt::test::FakeBackend::tcp(mt::framing::line(), {mt::test::delay(20ms)});
  {
    const mt::Backend backend({.framing = mt::framing::line()},
                              {.name = "users", .addresses = {server.address().to_string()}});
    const mt::Mailbox<int> mailbox({.name = "orders", .capacity = 1});
    EXPECT_OK(backend.call("x\n"));
    EXPECT_OK(mt::tcp_sendrcv(server.address(), "x\n", mt::framing::line()));
    EXPECT_OK(mailbox.address().try_send(1));
    EXPECT_FAILS(mailbox.address().try_send(2), Errc::full);
    const std::string text = scrape();
    for (const char* line :
         {R"(mt_backend_call_seconds_bucket{backend="users",le="0.01",scheduler="s"} 0)",
          R"(mt_backend_call_seconds_bucket{backend="users",le="0.025",scheduler="s"} 1)",
          R"(mt_pool_idle{scheduler="s"} 1)", R"(mt_mailbox_length{mailbox="orders"} 1)",
          R"(mt_mailbox_refused_total{mailbox="orders"} 1)", R"(mt_scheduler_stuck{scheduler="s"} 0)"})
      EXPECT_THAT(text, has_line(line));
  }
  EXPECT_THAT(scrape(), testing::Not(testing::ContainsRegex("users|orders")));
}

REAL_TEST(Metrics, AHogShowsInTheRunQueuesDelay) {
  const auto hog = start([] {
    for (; mt::check_interrupted(); mt::yield()) std::this_thread::sleep_for(12ms);
  });
  EXPECT_TRUE(eventually([] {
    const std::vector<mt::Metric> metrics = mt::read_metrics(60s).value();
    return std::ranges::find(metrics, "mt_scheduler_run_queue_delay_seconds", &mt::Metric::name)->value >=
           0.012;
  }));
}

REAL_TEST(Metrics, ANamedServiceIsCovered) {
  const auto services = mt::Services::start({.workers = {.count = 1}}).value();
  EXPECT_OK(services.spawn<int>([](int&) {}, {.name = "audio"}).value().send(1));
  EXPECT_TRUE(eventually(
      [] { return testing::Value(scrape(), has_line(R"(mt_service_handled_total{service="audio"} 1)")); }));
}
