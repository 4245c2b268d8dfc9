#include <sys/syscall.h>

#include "support/peers.h"
#include "support/process.h"

namespace {

void echo_side_by_side(std::vector<StreamPair>& pairs) {
  mt::exec_all_task(upto(static_cast<int>(pairs.size())), [&](int n) {
    StreamPair& pair = pairs[static_cast<std::size_t>(n)];
    EXPECT_OK(pair.near.write_all(std::to_string(n)));
    EXPECT_EQ(read_text(pair.far), std::to_string(n));
  });
}

}  // namespace

// Virtual time, so that a slow machine does not end rounds early.
VIRTUAL_TEST(Batch, ARoundsCallsShareASystemCall) {
  if (lacks_io_uring()) return;
  std::vector<StreamPair> pairs(300);
  const std::uint64_t plain_before = mt::io_stats().plain_calls;
  echo_side_by_side(pairs);
  const mt::IoStats stats = mt::io_stats();
  EXPECT_GE(stats.batched_calls, 590);
  EXPECT_LE(stats.batches + stats.plain_calls - plain_before, 60);
}

REAL_TEST(Batch, ALoneCallerCallsDirectly) {
  if (lacks_io_uring()) return;
  std::vector<StreamPair> pairs(1);
  echo_side_by_side(pairs);
  EXPECT_EQ(mt::io_stats().batches, 0);
}

SCHEDULER_TEST(Batch, CanBeSwitchedOff, .io_uring = false) {
  std::vector<StreamPair> pairs(10);
  echo_side_by_side(pairs);
  EXPECT_EQ(mt::io_stats().batches, 0);
}

TEST(Batch, FallsBackWhereIoUringIsForbidden) {
  for (const long call : {SYS_io_uring_setup, SYS_io_uring_enter}) {
    EXPECT_TRUE(passes_in_child([call] {
      forbid_system_call(call, EPERM);
      mt::run(
          [] {
            std::vector<StreamPair> pairs(10);
            echo_side_by_side(pairs);
            EXPECT_FALSE(mt::io_stats().batching);
          },
          {.virtual_time = true});
    }));
  }
}

VIRTUAL_TEST(Batch, AQueuedCallDiesWithItsSocket) {
  if (lacks_io_uring()) return;
  StreamPair pair;
  std::array<int, 2> successor{};
  const auto [written, closer] =
      mt::exec_all_task([&] { return pair.near.write_all("secret"); },
                        [&] {
                          const int number = pair.near.fd();
                          ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, successor.data()), 0);
                          pair.near.close();
                          ::close(std::exchange(successor[0], ::dup2(successor[0], number)));
                        });
  EXPECT_FAILS(written, Errc::closed);
  EXPECT_FAILS(mt::wait_readable(successor[1], 1s), Errc::timed_out);
  for (const int fd : successor) ::close(fd);
}
