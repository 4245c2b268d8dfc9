#include <sys/resource.h>

#include <latch>

#include "support/peers.h"
#include "support/process.h"

TEST(Run, ReturnsTheBodysValueOrException) {
  EXPECT_EQ(mt::run([] {}), 0);
  EXPECT_EQ(mt::run([] { return std::string("value"); }), "value");
  EXPECT_THROW(mt::run([] { throw std::range_error("x"); }), std::range_error);
  EXPECT_FALSE(mt::in_micro_thread());
}

REAL_TEST(Run, RefusesToNest) {
  EXPECT_THAT([] { mt::run([] {}); },
              testing::ThrowsMessage<mt::BadResult>(HasSubstr("this thread has one")));
}

TEST(Run, BlockingOutsideASchedulerIsReported) {
  EXPECT_FAILS(mt::sleep(1ms), Errc::no_scheduler);
  EXPECT_FAILS(mt::spawn([] {}), Errc::no_scheduler);
  EXPECT_FAILS(mt::Event().wait(), Errc::no_scheduler);
  EXPECT_FAILS(mt::offload([] {}), Errc::no_scheduler);
  EXPECT_FAILS(mt::exec_all_task(upto(1), [](int) {})[0], Errc::no_scheduler);
  EXPECT_FAILS(mt::listen(any_port())->accept(), Errc::no_scheduler);
  EXPECT_FAILS(mt::tcp_sendrcv(any_port(), "x", mt::framing::line()), Errc::no_scheduler);
}

TEST(Run, CancelsAndAwaitsWhatIsLeft) {
  std::vector<std::string> ends;
  mt::run([&] {
    mt::spawn_detached([&] {
      ends.push_back(outcome(hang()));
      mt::spawn_detached([&] { ends.push_back(outcome(hang())); }).value();
    }).value();
  });
  EXPECT_THAT(ends, ElementsAre("sleep: Cancelled", "sleep: Cancelled"));
}

TEST(Run, NamesAndAbandonsWhatOutlastsTheStop) {
  const CapturedLog log;
  const std::size_t descriptors = open_descriptors();
  mt::Semaphore permits(0);
  const auto stubborn = [&] {
    const mt::Shield shield;
    (void)permits.acquire();
    ADD_FAILURE() << "an abandoned micro-thread ran";
  };
  const auto outliving =
      mt::run([&] { return start(stubborn, {.name = "stub\nborn"}); }, {.virtual_time = true});
  EXPECT_EQ(CapturedLog::take(),
            "abandoning micro-thread 1 \"stub?born\", which was cancelled but is still in acquire\n");
  EXPECT_EQ(open_descriptors(), descriptors);
  permits.release();
  EXPECT_TRUE(permits.try_acquire());
}

TEST(Run, ALoopThatIgnoresItsCancelIsAbandonedToo) {
  const CapturedLog log;
  const auto deaf = [] {
    while (true) mt::sleep(10ms);
  };
  mt::run([&] { mt::spawn_detached(deaf).value(); }, {.stop_timeout = 10ms});
  EXPECT_THAT(CapturedLog::take(), HasSubstr("still running"));
}

TEST(Run, AnAbandonedWaiterDoesNotKeepItsSocketBusy) {
  const CapturedLog log;
  mt::Listener listener = mt::listen(any_port()).value();
  const auto stubborn = [&] {
    const mt::Shield shield;
    (void)listener.accept();
  };
  mt::run([&] { mt::spawn_detached(stubborn).value(); }, {.virtual_time = true});
  mt::run([&] { EXPECT_FAILS(listener.accept(0s), Errc::timed_out); });
}

TEST(Run, EachThreadHasItsOwnScheduler) {
  std::latch all_started(4);
  std::vector<std::jthread> threads;
  for (const int own : upto(4)) {
    threads.emplace_back([&all_started, own] {
      mt::run([&] {
        all_started.arrive_and_wait();
        mt::exec_all_task(upto(own), [id = std::this_thread::get_id()](int) {
          mt::sleep(1ms);
          EXPECT_EQ(std::this_thread::get_id(), id);
        });
        EXPECT_EQ(mt::scheduler_stats().spawned, own);
      });
    });
  }
}

REAL_TEST(Run, AnIdleSchedulerDoesNotPoll) {
  const StreamPair idle;
  const auto parked = start(hang);
  mt::sleep(1ms);
  const std::uint64_t before = mt::scheduler_stats().polls;
  mt::sleep(200ms);
  EXPECT_LE(mt::scheduler_stats().polls - before, 3);
}

TEST(Run, NoDescriptorsIsAClearError) {
  if (under_sanitizer()) GTEST_SKIP() << "a sanitizer needs descriptors itself";
  EXPECT_TRUE(passes_in_child([] {
    const rlimit none{0, 0};
    ::setrlimit(RLIMIT_NOFILE, &none);
    EXPECT_THAT([] { mt::run([] {}); },
                testing::ThrowsMessage<mt::BadResult>(HasSubstr("Too many open files")));
  }));
}

REAL_TEST(Fork, TheChildFailsClearlyAndTheParentIsUnharmed) {
  StreamPair pair;
  auto reader = start([&] { return read_text(pair.far); });
  mt::yield();
  EXPECT_TRUE(passes_in_child([&] {
    EXPECT_FAILS(mt::sleep(1ms), Errc::forked);
    EXPECT_FAILS(mt::spawn([] {}), Errc::forked);
    EXPECT_FAILS(pair.near.write_all("from the child"), Errc::forked);
    EXPECT_THROW(reader.join(), mt::BadResult);
    reader = {};
    pair.far.close();  // This must not remove the parent's registration.
  }));
  EXPECT_OK(pair.near.write_all("from the parent"));
  EXPECT_EQ(reader.join(), "from the parent");
}

REAL_TEST(Fork, TheChildMayStartItsOwnScheduler) {
  const auto fork_from_a_child = [] {
    return passes_in_child([] {
      mt::run([] {
        const LineServer server;
        EXPECT_EQ(mt::tcp_sendrcv(server.address(), "hi\n", mt::framing::line(), 10s).value(), "hi\n");
      });
    });
  };
  EXPECT_TRUE(start(fork_from_a_child).join());
}
