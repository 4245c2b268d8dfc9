#include <micro_thread/base/unique_fd.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "support/peers.h"

VIRTUAL_TEST(WaitFd, WakesEveryWaiterWhoseEventCame) {
  const mt::UniqueFd fd(::eventfd(0, 0));
  const auto readable = [&] { return mt::wait_readable(fd.get(), 2s); };
  EXPECT_FAILS(readable(), Errc::timed_out);
  const auto [first, second, writer] = mt::exec_all_task(readable, readable, [&] {
    EXPECT_OK(mt::wait_writable(fd.get(), 1s));
    ::eventfd_write(fd.get(), 1);
  });
  EXPECT_OK(first);
  EXPECT_OK(second);
}

VIRTUAL_TEST(WaitFd, AReusedNumberOwesNothingToTheOldFile) {
  const mt::UniqueFd old_file(::eventfd(0, 0));
  const mt::UniqueFd new_file(::eventfd(0, 0));
  const mt::UniqueFd number(::dup(old_file.get()));
  auto old_waiter = start([&] { return mt::wait_readable(number.get()); });
  mt::yield();
  ::dup2(new_file.get(), number.get());
  ::eventfd_write(old_file.get(), 1);  // Its registration is still there, and fires.
  EXPECT_FAILS(mt::wait_readable(number.get(), 1s), Errc::timed_out);
  EXPECT_FAILS(old_waiter.join(), Errc::closed);
  ::eventfd_write(new_file.get(), 1);
  EXPECT_OK(mt::wait_readable(number.get(), 1s));
}

REAL_TEST(WaitFd, OddDescriptorsGetAnAnswerAtOnce) {
  const mt::UniqueFd file(::memfd_create("file", 0));
  EXPECT_OK(mt::wait_readable(file.get()));
  EXPECT_FAILS(mt::wait_readable(-1), std::errc::bad_file_descriptor);
  const StreamPair pair;
  EXPECT_THAT(outcome(mt::wait_readable(pair.near.fd())), HasSubstr("a socket object owns"));
}
