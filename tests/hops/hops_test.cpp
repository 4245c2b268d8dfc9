// One codec at both ends, backends from the config file, and a deadline that crosses hops.

#include <atomic>

#include "hops/hop.h"
#include "support/process.h"

namespace {

void expect_replies_as_they_finish(const mt::Codec& codec) {
  mt::Event gate;
  Hop hop;
  hop.launch(codec, [&](mt::Request& request) {
    if (text::body(request.bytes()) == "slow") gate.wait().value();
    return echo_body(request);
  });
  const mt::Backend backend = hop.client(codec);
  auto slow = start_asking(backend, "slow");
  auto calls = start_many(backend, 30);
  expect_own_replies(calls);
  gate.set();
  EXPECT_EQ(said(slow.join()), "slow");
  EXPECT_EQ(backend.stats().connections_opened, 1);
}

void launch_relay(Hop& hop) {
  const auto next = hop.backend("next", text::by_id());
  hop.launch(text::by_id(), [next](mt::Request& request) { return next->call(request.bytes()); });
}

std::string complaint_of(mt::FunctionRef<void()> action) {
  try {
    action();
  } catch (const std::exception& failure) {
    return failure.what();
  }
  return "none";
}

/// One of a chain of servers. Each hands "hang" on, and the last hangs. For "count", each adds its number of
/// micro-threads to the reply.
class Link {
 public:
  Link(const mt::Codec& codec, const Link* further)
      : hop(further != nullptr ? section_for(further->hop.address()) : "") {
    if (further != nullptr) next_ = hop.backend("next", codec);
    hop.launch(codec, [this](mt::Request& request) { return handle(request); });
  }
  ~Link() { hop.stop(); }

  [[nodiscard]] bool is_idle() const { return hop.worker().in_flight == 0; }

  std::atomic<int> began{0};
  std::atomic<int> failed{0};
  Hop hop;

 private:
  mt::Result<std::string> handle(mt::Request& request) {
    if (text::body(request.bytes()) == "count") {
      const std::string further = next_ ? ask(**next_, "count").value() : "";
      return text::frame(fmt::format("{} {}", mt::scheduler_stats().micro_threads, further));
    }
    ++began;
    const mt::Error why = next_ ? ask(**next_, "hang", mt::Deadline()).error() : hang().error();
    if (why == Errc::timed_out || why == Errc::full) ++failed;
    return why;
  }

  std::optional<mt::PerWorker<mt::Backend>> next_;
};

void expect_every_hop_to_stop(const mt::Codec& codec) {
  const Link last(codec, nullptr);
  const Link middle(codec, &last);
  const Link first(codec, &middle);
  const mt::Backend backend = first.hop.client(codec);
  const std::string micro_threads = ask(backend, "count").value();
  const std::size_t descriptors = open_descriptors();

  // On a busy machine, a short deadline may pass before the request has come that far.
  for (mt::Duration time = 50ms; last.began == 0 && time < 10s; time *= 2) {
    const Stopwatch watch;
    EXPECT_FALSE(ask(backend, "hang", time));
    EXPECT_GE(watch.elapsed(), time);
  }
  for (const Link* link : {&first, &middle, &last}) {
    EXPECT_TRUE(
        eventually([&] { return link->began > 0 && link->failed == link->began && link->is_idle(); }));
  }
  EXPECT_TRUE(eventually([&] { return said(ask(backend, "count")) == micro_threads; }));
  EXPECT_TRUE(eventually([&] { return open_descriptors() == descriptors; }));
}

}  // namespace

REAL_TEST(BothEnds, ByIdOverTcp) { expect_replies_as_they_finish(text::by_id()); }
REAL_TEST(BothEnds, ByIdOverUdp) { expect_replies_as_they_finish(text::datagrams()); }

REAL_TEST(BothEnds, ByOrder) {
  mt::Event gate;
  Hop hop;
  hop.launch(refusing(text::by_order()), [&](mt::Request& request) {
    const std::string body = text::body(request.bytes());
    if (body == "0") gate.wait().value();
    if (body == "9") gate.set();
    return echo_body(request);
  });
  const mt::Backend backend = hop.client(text::by_order());
  auto calls = start_many(backend, 10);
  expect_own_replies(calls);
}

REAL_TEST(BothEnds, ByOrderAHandlerThatMiscountsItsRepliesShiftsNoOthers) {
  std::atomic<bool> awaits_next{false};
  mt::Semaphore followed(0);
  Hop hop;
  hop.launch(text::by_order(), [&](mt::Request& request) -> std::string {
    const std::string body = text::body(request.bytes());
    if (body == "next") {
      followed.release();
    } else {
      awaits_next = true;
      followed.acquire().value();
    }
    if (body == "none") return "";
    if (body == "half") return echo_body(request).substr(0, 2);
    if (body == "joined") return echo_body(request) + echo_body(request);
    if (body == "twice") request.reply(echo_body(request)).value();
    return echo_body(request);
  });
  for (const char* fault : {"none", "half", "joined", "twice"}) {
    const mt::Backend backend = hop.client(text::by_order());
    auto faulty = start_asking(backend, fault);
    ASSERT_TRUE(eventually([&] { return awaits_next.exchange(false); }));
    auto next = start_asking(backend, "next");
    EXPECT_EQ(faulty.join().value_or("failed"), fault == std::string_view("twice") ? fault : "failed");
    EXPECT_FAILS(next.join(), Errc::end_of_stream);
  }
}

REAL_TEST(BothEnds, ARefusalFailsItsCallAlone) {
  for (const mt::Codec& codec :
       {refusing(text::by_order()), refusing(text::by_id()), refusing(text::datagrams())}) {
    Hop hop;
    hop.launch(codec, [](mt::Request& request) {
      if (text::body(request.bytes()) == "throw") throw std::runtime_error("on purpose");
      return echo_body(request);
    });
    const mt::Backend backend = hop.client(codec);
    auto refused = start_asking(backend, "throw");
    auto calls = start_many(backend, 3);
    EXPECT_FAILS(refused.join(), Errc::full);
    expect_own_replies(calls);
  }
}

REAL_TEST(BothEnds, ARequestsTimeoutOnlyShortensTheServers) {
  Hop hop;
  hop.launch(text::by_id(), [](mt::Request& request) {
    return text::frame(std::to_string(request.deadline().remaining() / 1s));
  });
  const mt::Backend backend = hop.client(text::by_id());
  const auto seconds_left = [&](mt::Deadline deadline) {
    return std::stoi(ask(backend, "hi", deadline).value());
  };
  EXPECT_NEAR(seconds_left(40s), 30, 10);
  EXPECT_NEAR(seconds_left(1h), 90, 10);
  EXPECT_NEAR(seconds_left({}), 90, 10);
}

REAL_TEST(BothEnds, ARequestWithNoIdReachesNoHandler) {
  Hop hop;
  hop.launch(text::by_id(), echo_body);
  EXPECT_FAILS(mt::tcp_sendrcv(hop.address(), "no id\n", mt::framing::line(), 10s),
               std::errc::connection_reset);
  EXPECT_EQ(hop.worker().requests, 0);
}

REAL_TEST(BothEnds, ABadCodecIsAMistakeInTheDescription) {
  Hop hop;
  EXPECT_THROW(hop.serve(text::by_id(4), echo_body), std::invalid_argument);
  EXPECT_THROW((void)hop.backend("next", text::by_id(4)), std::invalid_argument);
  EXPECT_THROW((void)hop.backend("next", text::by_id(), {.connections = 0}), std::invalid_argument);
}

REAL_TEST(BackendConfig, ComesFromTheFileAndChangesOnReload) {
  const Peer staying(any_port());
  const Peer leaving(any_port());
  const Peer coming(any_port());
  const auto file = [&](const Peer& other, std::string_view more) {
    return fmt::format("[backends.next]\naddresses = [\"{}\", \"{}\"]\nbalance = \"round_robin\"\n{}",
                       staying.name(), other.name(), more);
  };
  Hop hop(file(leaving, "try_timeout = \"30s\""));
  launch_relay(hop);
  const mt::Backend backend = hop.client(text::by_id());
  for (int call = 0; call < 4; ++call) EXPECT_OK(ask(backend, "hi"));
  EXPECT_EQ(leaving.seen.size(), 2);
  EXPECT_LE(text::timeout(staying.seen.back().frame), 30s);

  hop.write(file(coming, ""));
  hop.reload();
  EXPECT_TRUE(eventually([&] { return leaving.open == 0; }));
  for (int call = 0; call < 4; ++call) EXPECT_OK(ask(backend, "hi"));
  EXPECT_EQ(coming.seen.size(), 2);
  EXPECT_EQ(staying.connections, 1);
  EXPECT_GT(text::timeout(staying.seen.back().frame), 30s);
}

REAL_TEST(BackendConfig, ABadFileIsRefusedWithItsKeyAndChangesNothing) {
  const Peer peer(any_port());
  const std::string sound = section_for(peer.address());
  Hop hop(sound);
  launch_relay(hop);
  const auto complaint = [&](const std::string& text) {
    hop.write(text);
    return complaint_of([&] { hop.reload(); });
  };
  for (const std::string_view line :
       {"connections = 0", "retries = -1", "balance = \"best\"", "hedge_percentile = 100.0", "budget = -0.5",
        "try_timeout = \"0s\"", "eject_time = 5", "colour = 1"}) {
    EXPECT_THAT(complaint(sound + std::string(line)),
                HasSubstr(fmt::format("backends.next.{}", line.substr(0, line.find(' ')))));
  }
  for (const char* text :
       {"", "[backends.next]\naddresses = []", "[backends.next]\naddresses = [\"no port\"]"}) {
    EXPECT_THAT(complaint(text), HasSubstr("backends.next.addresses"));
  }
  EXPECT_THAT(complaint(sound + "[backends.other]\nretries = 1"), HasSubstr("backends.other"));
  EXPECT_OK(ask(hop.client(text::by_id()), "hi"));
  EXPECT_EQ(complaint(sound + "hedge_percentile = 95\nmax_buffered = \"64KiB\"\nhedge_after = \"never\""),
            "none");
}

REAL_TEST(BackendConfig, OneWithNoAddressStopsTheStartUnlessItHasAResolver) {
  Hop lacking;
  EXPECT_THAT(complaint_of([&] { launch_relay(lacking); }), HasSubstr("backends.next.addresses"));
  const Peer peer(any_port());
  Hop hop;
  const auto next =
      hop.backend("next", text::by_id(), {.resolver = [to = peer.address()] { return std::vector{to}; }});
  hop.launch(text::by_id(), [next](mt::Request& request) { return next->call(request.bytes()); });
  EXPECT_EQ(said(ask(hop.client(text::by_id()), "hi")), "hi");
}

REAL_TEST(ThreeHops, AllStopAtTheDeadlineOverTcp) { expect_every_hop_to_stop(text::by_id()); }
REAL_TEST(ThreeHops, AllStopAtTheDeadlineOverUdp) { expect_every_hop_to_stop(text::datagrams()); }
REAL_TEST(ThreeHops, AllStopAtTheDeadlineByOrder) { expect_every_hop_to_stop(refusing(text::by_order())); }
