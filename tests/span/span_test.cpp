// Trace headers, and the spans that the library makes.

#include <micro_thread/http/client.h>
#include <micro_thread/span/detail/span_record.h>
#include <micro_thread/span/detail/trace_headers.h>
#include <micro_thread/trace/span_exporter.h>
#include <sync_frame/sync_frame.h>

#include <mutex>
#include <random>
#include <thread>

#include "support/test.h"

namespace {

using mt::detail::SpanRecord;
using mt::detail::Tracing;
using testing::ElementsAre;

constexpr std::string_view example_trace = "0af7651916cd43dd8448eb211c80319c";

std::string parent_with(std::string_view flags, std::string_view version = "00") {
  return fmt::format("{}-{}-b7ad6b7169203331-{}", version, example_trace, flags);
}

std::string reread(std::string_view text) {
  const mt::detail::SpanIds ids = mt::detail::parse_traceparent(text);
  const mt::detail::Traceparent written = mt::detail::format_traceparent(ids);
  return ids.span == 0 ? "malformed" : std::string(written.data(), written.size());
}

TEST(Traceparent, ValidOnesKeepTheirIdsAndKnownFlags) {
  for (const char* flags : {"00", "01", "02", "03"})
    EXPECT_EQ(reread(parent_with(flags)), parent_with(flags));
  EXPECT_EQ(reread(parent_with("f9")), parent_with("01"));
  EXPECT_EQ(reread(parent_with("01-later-fields", "cc")), parent_with("01"));
}

TEST(Traceparent, EveryOtherByteInAnyPlaceMakesItMalformed) {
  const std::string good = parent_with("01");
  for (std::size_t place = 0; place < good.size(); ++place) {
    for (int byte = 0; byte < 256; ++byte) {
      std::string text = good;
      text[place] = static_cast<char>(byte);
      const std::string_view allowed = good[place] == '-' ? "-" : "0123456789abcdef";
      ASSERT_EQ(reread(text) == "malformed", allowed.find(text[place]) == std::string_view::npos) << text;
    }
  }
  for (const std::string& text :
       {std::string(), parent_with("0"), parent_with("01-"), parent_with("01", "ff"),
        parent_with("01x", "01"), fmt::format("00-{:032}-b7ad6b7169203331-01", 0),
        fmt::format("00-{}-{:016}-01", example_trace, 0)})
    EXPECT_EQ(reread(text), "malformed") << text;
}

TEST(Traceparent, IdsAreWrittenAsHex) {
  std::mt19937_64 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 1000; ++round) {
    const std::string text = fmt::format("00-{:016x}{:016x}-{:016x}-01", random(), random(), random());
    ASSERT_EQ(reread(text), text);
  }
}

TEST(TraceLists, AreCutBetweenMembersAndNeverBreakAHeader) {
  EXPECT_EQ(mt::detail::members_to_pass(" a=1,\tb=2, ", 100), "a=1,\tb=2");
  EXPECT_EQ(mt::detail::members_to_pass("a=1,b=2,c=3", 7), "a=1,b=2");
  EXPECT_EQ(mt::detail::members_to_pass("a=123456", 7), "");
  EXPECT_EQ(mt::detail::members_to_pass("a=1\r\nx: y", 100), "");
}

/// Keeps every span, in place of an exporter.
class Recording {
 public:
  explicit Recording(std::uint64_t sampled = Tracing::all_traces) {
    Tracing::sampled_traces = sampled;
    Tracing::most_attributes = 32;
    Tracing::longest_value = 100;
    Tracing::sink = [](const SpanRecord& span) {
      const std::lock_guard lock(mutex);
      ended.push_back(span);
    };
  }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() {
    Tracing::sink = nullptr;
    const std::lock_guard lock(mutex);
    ended.clear();
  }

  static std::vector<SpanRecord> of_kind(SpanRecord::Kind kind) {
    const std::lock_guard lock(mutex);
    std::vector<SpanRecord> found;
    std::ranges::copy_if(ended, std::back_inserter(found),
                         [&](const SpanRecord& span) { return span.kind == kind; });
    return found;
  }

 private:
  static inline std::mutex mutex;
  static inline std::vector<SpanRecord> ended;
};

template <class T>
std::optional<T> attribute_of(const SpanRecord& span, std::string_view key) {
  for (const auto& [name, value] : span.attributes) {
    if (name == key) return std::get<T>(value);
  }
  return std::nullopt;
}

/// `/headers` gives the trace headers that it got, and `/relay` those that a call from there carries.
struct Site {
  Site() {
    const auto headers = [](const mt::HttpRequest& request) {
      return mt::HttpResponse{.body = fmt::format("{}|{}|{}", request.header("traceparent").value_or(""),
                                                  request.header("tracestate").value_or(""),
                                                  request.header("baggage").value_or(""))};
    };
    const auto relay = [this](const mt::HttpRequest& request) {
      const auto version = request.query("h2") ? mt::http::Http2::prior_knowledge : mt::http::Http2::never;
      return mt::HttpResponse{
          .body = mt::http::Client({.url = "http://" + app.address().to_string(), .http2 = version})
                      .get("/headers")
                      .value()
                      .body};
    };
    const auto flaky = [this](const mt::HttpRequest&) {
      return mt::HttpResponse{.status = visits++ == 0 ? 503 : 200};
    };
    const auto slow = [this](const mt::HttpRequest&) {
      if (visits++ == 0) std::ignore = mt::this_worker::wait_for_stop();
      return mt::HttpResponse();
    };
    app.serve_http({{"GET", "/headers", headers},
                    {"GET", "/relay", relay},
                    {"GET", "/flaky/{id}", flaky},
                    {"GET", "/slow", slow}});
    app.start();
    url = "http://" + app.address().to_string();
  }

  [[nodiscard]] std::string relay(mt::HttpFields headers, std::string_view query = "") const {
    return mt::http::send({.url = fmt::format("{}/relay{}", url, query), .headers = std::move(headers)})
        .value()
        .body;
  }

  std::string url;
  std::atomic<int> visits{0};
  mt::App app{{"--listen=127.0.0.1:0", "--workers=1", "--log.level=error"}};
};

REAL_TEST(Propagation, WithNoExporterTheCallersHeadersPassThroughUnchanged) {
  const Site site;
  for (const char* query : {"", "?h2"}) {
    for (const char* flags : {"00", "01", "03"}) {
      EXPECT_EQ(site.relay({{"TraceParent", parent_with(flags)},
                            {"tracestate", "a=1"},
                            {"tracestate", "b=2"},
                            {"Baggage", "user=7"}},
                           query),
                parent_with(flags) + "|a=1,b=2|user=7");
    }
    EXPECT_EQ(site.relay({}, query), "||");
    EXPECT_EQ(site.relay({{"baggage", "user=7"}, {"tracestate", "a=1"}}, query), "||user=7");
  }
}

REAL_TEST(Propagation, AMalformedOrRepeatedParentBeginsANewTraceWithoutItsState) {
  const Site site;
  for (const mt::HttpFields& headers :
       {mt::HttpFields{{"traceparent", parent_with("zz")}, {"tracestate", "a=1"}},
        mt::HttpFields{{"traceparent", parent_with("01")}, {"traceparent", parent_with("01")}}}) {
    const std::string passed = site.relay(headers);
    EXPECT_THAT(passed, testing::MatchesRegex(R"(00-[0-9a-f]{32}-[0-9a-f]{16}-00\|\|)"));
    EXPECT_THAT(passed, testing::Not(testing::HasSubstr(example_trace)));
  }
}

REAL_TEST(Propagation, AnUnsampledTraceGoesOnAndRecordsNothing) {
  const Recording recording;
  Site site;
  EXPECT_THAT(site.relay({{"traceparent", parent_with("02")}}),
              testing::MatchesRegex(fmt::format(R"(00-{}-.{{16}}-02\|\|)", example_trace)));
  site.app.stop();
  EXPECT_THAT(Recording::of_kind(SpanRecord::Kind::server), testing::IsEmpty());
  EXPECT_THAT(Recording::of_kind(SpanRecord::Kind::client), testing::IsEmpty());
}

REAL_TEST(Propagation, ACopiedParentIsReplacedButOneOfAnotherTraceIsSent) {
  const Recording recording;
  const Site site;
  const mt::Span span("work", parent_with("01"));
  const std::string foreign = fmt::format("00-{:032}-{:016}-00", 1, 2);
  for (const auto version : {mt::http::Http2::never, mt::http::Http2::prior_knowledge}) {
    const mt::http::Client client({.url = site.url, .http2 = version});
    const auto sent = [&](const std::string& own) {
      return client.send({.url = "/headers", .headers = {{"Traceparent", own}}}).value().body;
    };
    const std::string copied = sent(parent_with("01"));
    EXPECT_EQ(copied, fmt::format("00-{}-{:016x}-01||", example_trace,
                                  Recording::of_kind(SpanRecord::Kind::client).back().ids.span));
    EXPECT_EQ(sent(foreign), foreign + "||");
  }
}

REAL_TEST(Propagation, ItFollowsChildrenOffloadAndOtherThreads) {
  const Recording recording;
  const mt::Span span("work", parent_with("01"));
  const mt::RequestScope with_value(mt::RequestContext::current().with("tenant", "a").value());
  const std::string own = mt::current_traceparent();
  EXPECT_EQ(mt::current_trace_id(), example_trace);
  EXPECT_NE(own, parent_with("01"));
  EXPECT_EQ(mt::spawn(mt::current_traceparent).value().join(), own);
  EXPECT_EQ(mt::offload(mt::current_traceparent).value(), own);
  EXPECT_EQ(mt::SchedulerThreads::start({.count = 1}).value().run_on(0, mt::current_traceparent).value(),
            own);
}

REAL_TEST(Propagation, ItCrossesAProcessMailbox) {
  const Recording recording;
  const auto mailbox = mt::ProcessMailbox::create({}).value();
  auto receiver = mailbox.open_receiver().value();
  const auto sender = mailbox.open_sender().value();
  const auto serving = mt::spawn([&] {
                         mt::ProcessMessage message = receiver.receive().value();
                         const mt::RequestScope callers(message.context());
                         message.reply(mt::current_traceparent()).value();
                       }).value();
  const mt::Span span("work", parent_with("03"));
  EXPECT_EQ(sender.call("hello").value().view(), mt::current_traceparent());
}

REAL_TEST(Spans, EachTryHasOneAndIsTheParentOfItsServersSpan) {
  const Recording recording;
  Site site;
  {
    const mt::Span span("work");
    EXPECT_EQ(mt::http::Client({.url = site.url}).get("/flaky/7?token=hunter2").value().status, 200);
  }
  site.app.stop();
  const auto tries = Recording::of_kind(SpanRecord::Kind::client);
  const auto served = Recording::of_kind(SpanRecord::Kind::server);
  ASSERT_EQ(tries.size(), 2U);
  ASSERT_EQ(served.size(), 2U);
  for (const std::size_t index : {0U, 1U}) {
    EXPECT_EQ(tries[index].parent, Recording::of_kind(SpanRecord::Kind::internal).at(0).ids.span);
    EXPECT_EQ(attribute_of<std::int64_t>(tries[index], "mt.try.number"), index + 1);
    EXPECT_EQ(attribute_of<std::int64_t>(tries[index], "http.response.status_code"), index == 0 ? 503 : 200);
    EXPECT_EQ(attribute_of<std::string>(tries[index], "url.full"), site.url + "/flaky/7");
    EXPECT_EQ(tries[index].failure.has_value(), index == 0);
    EXPECT_EQ(served[index].parent, tries[index].ids.span);
    EXPECT_EQ(served[index].name, "GET /flaky/{id}");
    EXPECT_EQ(served[index].failure.has_value(), index == 0);
  }
}

REAL_TEST(Spans, AHedgeIsMarkedAndTheTryThatItOvertookHasNotFailed) {
  const Recording recording;
  const Site site;
  const mt::Span span("work");
  EXPECT_EQ(
      mt::http::Client({.url = site.url, .backend = {.hedge_after = 200ms}}).get("/slow").value().status,
      200);
  const auto tries = Recording::of_kind(SpanRecord::Kind::client);
  ASSERT_EQ(tries.size(), 2U);
  std::vector<std::string> marks;
  for (const SpanRecord& one : tries) {
    EXPECT_FALSE(one.failure);
    marks.push_back(fmt::format("{} {}", attribute_of<bool>(one, "mt.try.hedge").has_value(),
                                attribute_of<bool>(one, "mt.try.abandoned").has_value()));
  }
  EXPECT_THAT(marks, ElementsAre("true false", "false true"));
}

REAL_TEST(Spans, AUsersOwnHasBoundedAttributesAndFailsWithAnException) {
  const Recording recording;
  const auto work = [] {
    const mt::Span span("work");
    span.set("text", std::string(1000, 'x'));
    span.set("truth", true);
    span.set("share", 0.5);
    for (int key = 0; key < 40; ++key) span.set(std::to_string(key), key);
    throw std::runtime_error("hunter2");
  };
  EXPECT_THROW(work(), std::runtime_error);
  EXPECT_EQ(mt::current_traceparent(), "");
  const SpanRecord span = Recording::of_kind(SpanRecord::Kind::internal).at(0);
  EXPECT_EQ(attribute_of<std::string>(span, "text"), std::string(100, 'x'));
  EXPECT_EQ(attribute_of<bool>(span, "truth"), true);
  EXPECT_EQ(attribute_of<double>(span, "share"), 0.5);
  EXPECT_EQ(span.dropped_attributes, 3 + 40 + 1 - 32U);  // The one is error.type.
  EXPECT_EQ(span.failure, "an exception ended it");
}

TEST(Spans, ARatioSamplesAboutThatShare) {
  const Recording recording(Tracing::all_traces / 4);
  for (int round = 0; round < 4000; ++round) const mt::Span span("work");
  EXPECT_NEAR(static_cast<double>(Recording::of_kind(SpanRecord::Kind::internal).size()), 1000,
              250);  // Nine sigma.
}

double spans_counted(std::string_view name) {
  for (const mt::Metric& metric : mt::read_metrics().value()) {
    if (metric.name == name) return metric.value;
  }
  return 0;
}

TEST(SpanExporter, EverySpanOfManyThreadsIsExportedOrCountedAsDropped) {
  std::atomic<int> received{0};
  mt::App collector({"--listen=127.0.0.1:0", "--workers=1", "--log.level=error"});
  collector.serve_http({{"POST", "/v1/traces", [&](const mt::HttpRequest& request) {
                           for (auto at = request.body.find("marker"); at != std::string::npos;
                                at = request.body.find("marker", at + 1))
                             ++received;
                           return mt::HttpResponse();
                         }}});
  collector.start();
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment now
  ::setenv("OTEL_EXPORTER_OTLP_ENDPOINT", fmt::format("http://{}", collector.address()).c_str(), 1);
  ::setenv("OTEL_BSP_MAX_QUEUE_SIZE", "64", 1);
  ::setenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "16", 1);
  ::setenv("OTEL_BSP_SCHEDULE_DELAY", "5", 1);
  ::setenv("OTEL_TRACES_SAMPLER", "parentbased_always_off",
           1);  // Or the collector's own requests would be traced.
  const auto exporter = mt::SpanExporter::start().value();
  EXPECT_TRUE(mt::SpanExporter::start().failed_with(mt::Errc::busy));
  ::unsetenv("OTEL_EXPORTER_OTLP_ENDPOINT");
  // NOLINTEND(concurrency-mt-unsafe)
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      for (int round = 0; round < 2000; ++round) const mt::Span span("marker", parent_with("01"));
    });
  }
  threads.clear();
  const auto settled = [] {
    return spans_counted("mt_spans_exported_total") + spans_counted("mt_spans_dropped_total");
  };
  for (const mt::Deadline patience = 30s; settled() < 8000 && !patience.passed();)
    std::this_thread::sleep_for(5ms);
  EXPECT_EQ(settled(), 8000);
  EXPECT_GE(received, 64);
  EXPECT_EQ(received, spans_counted("mt_spans_exported_total"));
}

}  // namespace
