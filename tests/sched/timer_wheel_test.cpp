#include <micro_thread/sched/internal/timer_wheel.h>
#include <rapidcheck.h>

#include <map>

#include "support/test.h"

// The model is a sorted multimap, in which equal times keep the order of their insertion.
TEST(TimerWheel, AgreesWithASortedMap) {
  using Step = std::tuple<std::uint8_t, std::uint8_t, std::uint8_t, std::uint8_t>;
  const auto steps =
      rc::gen::container<std::vector<Step>>(1000, rc::gen::resize(100, rc::gen::arbitrary<Step>()));
  EXPECT_TRUE(rc::check([&] {
    const auto wheel = std::make_unique<mt::detail::TimerWheel>();
    std::vector<mt::detail::Alarm> alarms(256);
    std::multimap<mt::TimePoint, mt::detail::Alarm*> model;
    const int largest_shift = *rc::gen::resize(100, rc::gen::inRange(1, 45));
    mt::TimePoint now;
    for (const auto& [action, which, digits, shift] : *steps) {
      const mt::Duration span(std::int64_t{digits} << (shift % largest_shift));
      mt::detail::Alarm& alarm = alarms[which];
      if (action % 4 != 0) {
        wheel->cancel(alarm);
        std::erase_if(model, [&](const auto& entry) { return entry.second == &alarm; });
      }
      if (action % 4 >= 2) {
        wheel->arm(alarm, now + span);
        model.emplace(now + span, &alarm);
      }
      if (action % 4 == 0) {
        now += span / 4;
        for (; !model.empty() && model.begin()->first <= now; model.erase(model.begin())) {
          RC_ASSERT(wheel->pop_due(now) == model.begin()->second);
        }
        RC_ASSERT(wheel->pop_due(now) == nullptr);
        RC_ASSERT(wheel->earliest() > now);
      }
      RC_ASSERT((wheel->earliest() == mt::TimePoint::max()) == model.empty());
      if (!model.empty()) RC_ASSERT(wheel->earliest() <= model.begin()->first);
    }
  }));
}
