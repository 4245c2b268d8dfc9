#include <nlohmann/json.hpp>

#include "support/test.h"

namespace {

using nlohmann::json;

std::vector<json> events_with(const json& trace, const char* phase, std::string_view name) {
  std::vector<json> found;
  for (const json& event : trace) {
    if (event.at("ph") == phase && event.at("name") == name) found.push_back(event);
  }
  return found;
}

/// The name of the slice that an arrow's end lies in.
std::string slice_at(const json& trace, const json& end) {
  constexpr double rounding = 0.0005;
  const double time = end.at("ts");
  std::string name;
  for (const json& event : trace) {
    if (event.at("ph") != "X" || event.at("tid") != end.at("tid")) continue;
    const double begin = event.at("ts");
    if (begin <= time && time <= begin + event.at("dur").get<double>() + rounding) name = event.at("name");
  }
  return name;
}

/// Each as "from > to".
std::vector<std::string> arrows(const json& trace, std::string_view kind) {
  std::vector<std::string> all;
  const std::vector<json> heads = events_with(trace, "f", kind);
  for (const json& tail : events_with(trace, "s", kind)) {
    for (const json& head : heads) {
      if (head.at("id") == tail.at("id"))
        all.push_back(slice_at(trace, tail) + " > " + slice_at(trace, head));
    }
  }
  return all;
}

}  // namespace

VIRTUAL_TEST(Trace, ARunIsASliceAndAWakeUpAnArrow) {
  mt::Trace trace = mt::Trace::start().value();
  mt::Event event;
  auto waiter = start([&] { EXPECT_OK(event.wait()); }, {.name = "waiter"});
  const auto setter = start([&] { mt::sleep(1s), event.set(); }, {.name = "setter"});
  waiter.join();
  const json events = json::parse(trace.finish().value());
  const std::vector<json> runs = events_with(events, "X", "setter");
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[0].at("args").at("then"), "sleep");
  EXPECT_EQ(runs[1].at("args").at("then"), "end");
  EXPECT_THAT(arrows(events, "wake"), testing::IsSupersetOf({"timer > setter", "setter > waiter"}));
}

REAL_TEST(Trace, EachSchedulerIsATrackAndAMessageAnArrowBetweenThem) {
  mt::name_scheduler("near");
  mt::Trace trace = mt::Trace::start().value();
  mt::Mailbox<int> mailbox;
  auto receiver = start([&] { EXPECT_OK(mailbox.receive()); }, {.name = "receiver"});
  std::jthread([&] {
    mt::run([&] {
      mt::name_scheduler("far");
      start([&] { EXPECT_OK(mailbox.address().send(1)); }, {.name = "sender"}).join();
    });
  }).join();
  receiver.join();
  const json events = json::parse(trace.finish().value());
  std::vector<std::string> tracks;
  for (const json& track : events_with(events, "M", "thread_name"))
    tracks.push_back(track.at("args").at("name"));
  EXPECT_THAT(tracks, ElementsAre("near", "far"));
  EXPECT_THAT(arrows(events, "message"), ElementsAre("sender > receiver"));
}

REAL_TEST(Trace, TheRingKeepsTheLatestAndAnyNameIsText) {
  mt::Trace trace = mt::Trace::start({.events = 10}).value();
  for (const int n : upto(100)) start([] {}, {.name = fmt::format("\"\\\n\xff{}", n)}).join();
  const json events = json::parse(trace.finish().value());
  EXPECT_EQ(std::ranges::count_if(events, [](const json& event) { return event.value("cat", "") == "run"; }),
            10);
  EXPECT_EQ(events_with(events, "X",
                        "\"\\\n\xef\xbf\xbd"
                        "99")
                .size(),
            1);
}

TEST(Trace, ThereIsOneAtATime) {
  EXPECT_THAT(outcome(mt::Trace::start({.events = 0})), HasSubstr("events is out of range"));
  (void)mt::Trace::start().value();
  mt::Trace trace = mt::Trace::start().value();
  EXPECT_FAILS(mt::Trace::start(), Errc::busy);
  EXPECT_OK(trace.finish());
  EXPECT_FAILS(trace.finish(), Errc::closed);
  EXPECT_OK(mt::Trace::start());
}
