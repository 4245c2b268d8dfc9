// Deadlines, cancels, admission, and what the diagnostics show.

#include <filesystem>
#include <fstream>

#include "grpc/server/probe.h"

namespace {

namespace wire = mt::detail::grpc;
using testing::StartsWith;

Note time_left() {
  const mt::Deadline deadline = mt::current_deadline();
  return note(deadline.is_never() ? "never" : std::to_string(deadline.remaining() / 1s));
}

const Handlers telling_time{.unary = [](const Note&) { return time_left(); },
                            .upload = [](Notes&) { return time_left(); }};

TEST(GrpcTimeout, HasAtMostEightDigitsAndIsNeverShorter) {
  std::array<char, 9> room{};
  for (mt::Duration span = 100ns; span < 10 * 8766h; span += (span / 3) + 1ns) {
    const std::string_view text = wire::format_timeout(span, room);
    const mt::Duration back = wire::parse_timeout(text).value();
    EXPECT_GE(back, span) << text;
    EXPECT_LE(back - span, span / 99'000) << text;
  }
  EXPECT_EQ(wire::format_timeout(99'999'999ns, room), "99999999n");
  EXPECT_EQ(wire::format_timeout(100'000'001ns, room), "100001u");
  EXPECT_EQ(wire::format_timeout(-1s, room), "0n");
  EXPECT_EQ(wire::format_timeout(mt::Duration::max(), room), "2562048H");
  EXPECT_EQ(wire::parse_timeout("99999999H"), mt::Duration::max());
  for (const char* bad : {"", "S", "1", "1s", "-1S", "+1S", "1.5S", " 1S", "123456789S"})
    EXPECT_EQ(wire::parse_timeout(bad), std::nullopt) << bad;
}

HTTP2_TEST(GrpcDeadline, IsTheClientsOrElseTheDefaultOfAUnaryCall) {
  const Server server = serve_probe(telling_time);
  Caller caller(server);
  const auto left = [&](const char* method, const char* timeout) {
    const mt::HttpFields asked{{"grpc-timeout", timeout}};
    const h2::Reply& reply = caller.call(method, framed(note("")), *timeout != 0 ? asked : mt::HttpFields());
    return reply.body.empty() ? status_of(reply) : reply.body.substr(7);
  };
  EXPECT_EQ(left("Unary", ""), "10");
  EXPECT_EQ(left("Upload", ""), "never");
  EXPECT_EQ(left("Unary", "2M"), "120");
  EXPECT_EQ(left("Upload", "3000m"), "3");
  EXPECT_EQ(left("Unary", "99999999H"), "never");
  EXPECT_EQ(left("Unary", "0n"), "DEADLINE_EXCEEDED");
  EXPECT_EQ(left("Unary", "soon"), "INTERNAL: the grpc-timeout is malformed");
}

HTTP2_TEST(GrpcDeadline, CountsFromTheHeadAndAMethodsTimeoutBoundsIt) {
  const Server server = serve_probe(telling_time, {}, {.methods = {{"Upload", {.timeout = 5s}}}});
  Caller caller(server);
  const std::uint32_t id = caller.begin("Unary", {{"grpc-timeout", "20S"}});
  take(4s);
  caller.upload(id, framed(note("")), h2::end_stream);
  EXPECT_EQ(caller.await(id).body, framed(note("16")));
  EXPECT_EQ(caller.call("Upload", "", {{"grpc-timeout", "1H"}}).body, framed(note("5")));
}

HTTP2_TEST(GrpcDeadline, EndsACallWhoseHandlerTakesHalfItsMessagesForAll) {
  const Server server = serve_probe();
  Caller caller(server);
  const std::uint32_t id = caller.begin("Upload", {{"grpc-timeout", "1S"}});
  caller.upload(id, framed(note("half")));
  EXPECT_EQ(status_of(caller.await(id)), "DEADLINE_EXCEEDED");
  EXPECT_EQ(caller.await(id).body, "");
}

HTTP2_TEST(GrpcDeadline, EndsACallWhoseHandlerTakesAFailedWriteForTheEnd) {
  const auto write_on = [](const Note& request, Out& out) {
    while (out.write(request)) {
      const mt::Shield busy;
      take(300ms);
    }
    return mt::Result<void>();
  };
  const Server server = serve_probe({.download = write_on}, {}, {.methods = {{"Download", {.timeout = 1s}}}});
  EXPECT_EQ(status_of(Caller(server).call("Download", framed(note("a")))), "DEADLINE_EXCEEDED");
}

HTTP2_TEST(GrpcDeadline, ThatTheClientChoseIsNoFailureOfTheHandlers) {
  const Server server = serve_probe({.unary = [](const Note&) { return hang().error(); }});
  Caller caller(server);
  EXPECT_EQ(status_of(caller.call("Unary", h2::framed(""), {{"grpc-timeout", "1m"}})), "DEADLINE_EXCEEDED");
  EXPECT_EQ(server.app().stats().front().failed, 0U);
  EXPECT_EQ(status_of(caller.call("Unary", h2::framed(""))), "DEADLINE_EXCEEDED");
  EXPECT_EQ(server.app().stats().front().failed, 1U);
}

HTTP2_TEST(GrpcDeadline, ResetsAStreamWhoseStatusWouldWaitBehindUnreadMessages) {
  const Server server = serve_probe({.download = [](const Note&, Out& out) {
    while (true) out.write(note("", 10'000)).value();
    return mt::Result<void>();
  }});
  Caller caller(server.address(), {});
  EXPECT_EQ(caller.call("Download", framed(note("")), {{"grpc-timeout", "1S"}}).reset, NGHTTP2_CANCEL);
  EXPECT_EQ(calls_of(server, "Download", "DEADLINE_EXCEEDED"), 1);
}

HTTP2_TEST(GrpcDeadline, AQuietStreamLastsAsLongAsItsClient) {
  const Server server = serve_probe();
  Caller caller(server);
  const std::uint32_t id = caller.begin("Chat");
  take(11min);
  caller.upload(id, framed(note("still here")), h2::end_stream);
  EXPECT_EQ(caller.await(id).body, framed(note("still here")));
}

HTTP2_TEST(GrpcDeadline, ACallWhoseMessageNeverComesWholeEnds) {
  const Server server = serve_probe({}, {"--timeouts.read", "1s"});
  Caller caller(server);
  EXPECT_THAT(status_of(caller.await(caller.begin("Unary"), 3s)), StartsWith("DEADLINE_EXCEEDED"));
  const std::uint32_t id = caller.begin("Chat");
  for (int count = 0; count < 10; ++count, take(500ms)) {  // Each ends one message, and begins the next.
    const std::string two = framed(note("a")) + framed(note("a"));
    caller.upload(id, count == 0 ? two.substr(0, 10) : two.substr(2, 8));
    EXPECT_FALSE(caller.replies[id].is_over());
  }
  EXPECT_THAT(status_of(caller.await(id, 3s)), StartsWith("DEADLINE_EXCEEDED"));
}

HTTP2_TEST(GrpcCancel, ReachesTheHandlerAndItsChildren) {
  int cancelled = 0;
  const auto wait = [&cancelled] {
    const mt::Result<void> woken = hang();
    cancelled += woken.failed_with(Errc::cancelled) ? 1 : 0;
    return woken;
  };
  const Server server = serve_probe({.unary = [&wait](const Note&) -> mt::Result<Note> {
    return std::get<0>(mt::exec_all_task(wait, wait)).error();
  }});
  Caller caller(server);
  const std::uint32_t id = caller.begin("Unary");
  caller.upload(id, framed(note("")), h2::end_stream);
  {
    Caller leaver(server);
    leaver.upload(leaver.begin("Unary"), framed(note("")), h2::end_stream);
    leaver.begin("Chat");
    take(1ms);
  }
  caller.reset(id);
  take(1ms);
  EXPECT_EQ(cancelled, 4);
  EXPECT_EQ(calls_of(server, "Unary", "CANCELLED"), 2);
  EXPECT_EQ(calls_of(server, "Chat", "CANCELLED"), 1);
  EXPECT_EQ(server.app().stats().front().failed + h2::in_flight(server), 0U);
}

HTTP2_TEST(GrpcAdmission, ShedsPastAMethodsConcurrency) {
  const Server server = serve_probe({}, {}, {.methods = {{"Chat", {.max_in_flight = 1}}}});
  Caller caller(server);
  const std::uint32_t first = caller.begin("Chat");
  take(1ms);
  EXPECT_EQ(status_of(caller.call("Chat", "")), "UNAVAILABLE: the server is overloaded");
  EXPECT_EQ(status_of(caller.call("Unary", framed(note("")))), "OK");
  caller.data(first, {}, h2::end_stream);
  EXPECT_EQ(status_of(caller.await(first)), "OK");
}

LOAD_TEST(GrpcAdmission, KeepsItsGoodputWhenClientsResetTheirCallsAtTheDeadline) {
  Resource backend(5, 10ms);  // 500 a second.
  const Server server = serve_probe({.unary = [&backend](const Note& request) {
    return backend.use().map([&request] { return request; });
  }});
  Caller caller(server);
  mt::TaskSet calls;
  int ok = 0;
  for (const int tick : upto(2000)) {
    for (int count = 0; count < 3; ++count) {
      const std::uint32_t id = caller.begin("Unary", {{"grpc-timeout", "200m"}});
      caller.data(id, h2::framed(""), h2::end_stream);
      const auto judge = [&, id, tick] {
        take(199ms);
        if (!caller.replies[id].is_over()) caller.reset(id);
        ok += tick >= 1000 && status_of(caller.replies[id]) == "OK" ? 1 : 0;
        caller.replies.erase(id);
      };
      calls.spawn(judge).value();
    }
    take(2ms);
  }
  EXPECT_OK(calls.wait());
  EXPECT_GE(ok, 1000 * 8 / 10);
}

HTTP2_TEST(GrpcDiagnostics, TheTreeAndTheSlowLogNameTheMethod) {
  const std::filesystem::path log = testing::TempDir() + fmt::format("slow-call-{}.log", ::getpid());
  const Server server =
      serve_probe({.unary = [](const Note&) { return take(2s), mt::grpc::error(Code::aborted); }},
                  {"--diagnostics.sample", "1", "--log.level", "warning", "--log.file", log.string()});
  Caller caller(server);
  const std::uint32_t id = caller.begin("Unary");
  caller.upload(id, framed(note("")), h2::end_stream);
  const std::uint32_t chat = caller.begin("Chat");
  take(1500ms);
  EXPECT_THAT(to_text(mt::inspect().value()),
              testing::AllOf(HasSubstr("Probe/Unary"), HasSubstr("Probe/Chat")));
  caller.data(chat, {}, h2::end_stream);
  caller.await(id);
  server.app().stop();
  std::ostringstream lines;
  lines << std::ifstream(log).rdbuf();
  std::filesystem::remove(log);
  EXPECT_THAT(lines.str(), HasSubstr("a slow call of /probe.Probe/Unary (ABORTED)"));
  EXPECT_THAT(lines.str(), testing::Not(HasSubstr("Chat")));
}

}  // namespace
