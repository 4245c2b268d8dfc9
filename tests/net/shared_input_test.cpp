#include <micro_thread/net/detail/shared_input.h>

#include "support/peers.h"

namespace {

using mt::detail::SharedInput;

VIRTUAL_TEST(SharedInput, WakesForEachArrivalAndForOneThatCameWhileItStoodAside) {
  mt::Listener listener = mt::listen(any_port()).value();
  SharedInput arrivals(listener.fd());
  EXPECT_FAILS(mt::detail::try_accept(listener), Errc::empty);
  auto waiter = start([&] { return arrivals.wait(); });
  EXPECT_FAILS(waiter.wait(1h), Errc::timed_out);
  const mt::Stream first = mt::connect(listener.local()).value();
  EXPECT_OK(waiter.join());
  EXPECT_EQ(mt::detail::try_accept(listener).value().peer(), first.local());

  arrivals.step_aside();
  const mt::Stream second = mt::connect(listener.local()).value();
  const Stopwatch watch;
  const mt::DeadlineScope limit(1h);
  EXPECT_OK(arrivals.wait());
  EXPECT_EQ(watch.elapsed(), 0s);
  EXPECT_EQ(mt::detail::try_accept(listener).value().peer(), second.local());
}

REAL_TEST(SharedInput, LooksAgainForAnArrivalThatWasLeftBehind) {
  mt::Listener listener = mt::listen(any_port()).value();
  SharedInput arrivals(listener.fd());
  const mt::Stream client = mt::connect(listener.local()).value();
  EXPECT_OK(arrivals.wait());  // This takes the only event, as a worker that then dies would.
  auto waiter = start([&] { return arrivals.wait(); });
  EXPECT_OK(waiter.wait(30s));
  EXPECT_OK(mt::detail::try_accept(listener));
}

}  // namespace
