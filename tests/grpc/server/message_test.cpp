// Messages: their framing, limits, compression and back-pressure.

#include <micro_thread/http/detail/gzip.h>

#include "grpc/server/probe.h"

namespace {

using h2::kib;
using h2::mib;
using testing::AllOf;
using testing::StartsWith;

std::string zipped(const Note& message) {
  std::string packed;
  mt::detail::http::Deflater().write(message.SerializeAsString(), true, packed);
  return h2::framed(packed, true);
}

HTTP2_TEST(GrpcMessages, MayBeCutAnywhere) {
  const Server server = serve_probe();
  Caller caller(server);
  const std::string three = framed(note("one")) + h2::framed("") + framed(note("three"));
  for (const auto& [method, bytes] : {std::pair("Unary", framed(note("one"))), std::pair("Chat", three)}) {
    const std::uint32_t id = caller.begin(method);
    for (const char letter : bytes) {
      caller.upload(id, {&letter, 1});
      take(1ms);
    }
    caller.data(id, {}, h2::end_stream);
    EXPECT_EQ(caller.await(id).body, bytes);
  }
}

HTTP2_TEST(GrpcMessages, OneLargerThanTheWindowArrivesOnAnyCall) {
  const Server server = serve_probe();
  Caller caller(server);
  const std::string large = framed(note("a", mib));
  for (const char* method : {"Unary", "Unary", "Download"})
    EXPECT_TRUE(caller.call(method, large).body == large);
  EXPECT_TRUE(caller.call("Chat", large + large + large).body == large + large + large);
}

HTTP2_TEST(GrpcMessages, MalformedOnesFailTheCallWhateverItsHandlerReturns) {
  const Server server = serve_probe();  // Its Upload ignores why the reading has ended.
  Caller caller(server);
  const std::string good = framed(note("a"));
  for (const auto& [method, bytes, cause] :
       std::vector<std::array<std::string, 3>>{{"Unary", "", "none came"},
                                               {"Unary", good + good, "more came"},
                                               {"Unary", good.substr(0, 6), "in the middle"},
                                               {"Unary", h2::framed("\xff"), "method's type"},
                                               {"Upload", good + good.substr(0, 2), "in the middle"},
                                               {"Upload", good + "\2" + good.substr(1), "prefix"},
                                               {"Upload", good + zipped(note("a")), "no grpc-encoding"}}) {
    const h2::Reply& reply = caller.call(method, bytes);
    EXPECT_THAT(status_of(reply), AllOf(StartsWith("INTERNAL"), HasSubstr(cause)));
    EXPECT_EQ(reply.body, "");
  }
  EXPECT_EQ(server.app().stats().front().failed, 0U);
}

HTTP2_TEST(GrpcMessages, OnePastTheLimitIsRefusedAtItsPrefix) {
  const Server server = serve_probe();
  Caller caller(server);
  for (const char* method : {"Unary", "Upload"}) {
    for (const std::size_t size : {(4 * mib) + 1, std::size_t{UINT32_MAX}}) {
      const std::uint32_t id = caller.begin(method);
      caller.upload(id, '\0' + h2::big_endian(size));
      EXPECT_THAT(status_of(caller.await(id, 1s)),
                  AllOf(StartsWith("RESOURCE_EXHAUSTED"), HasSubstr("4194304")));
    }
  }
  const Note largest = note("", (4 * mib) - 5);
  ASSERT_EQ(largest.ByteSizeLong(), 4 * mib);
  EXPECT_EQ(status_of(caller.call("Unary", framed(largest))), "OK");
}

HTTP2_TEST(GrpcMessages, AReplyPastItsLimitFailsTheCall) {
  const Server server = serve_probe({.download =
                                         [](const Note& request, Out& out) {
                                           (void)out.write(request);
                                           return mt::Result<void>();
                                         }},
                                    {"--grpc.max-send", "1KiB"});
  Caller caller(server);
  for (const char* method : {"Unary", "Download"})
    EXPECT_THAT(status_of(caller.call(method, framed(note("", kib)))), StartsWith("RESOURCE_EXHAUSTED"));
}

HTTP2_TEST(GrpcMessages, GzipIsOpenedInsideTheLimit) {
  const Server server = serve_probe({}, {"--grpc.max-receive", "100KiB"});
  Caller caller(server);
  const mt::HttpFields gzip{{"grpc-encoding", "gzip"}};
  EXPECT_EQ(caller.call("Upload", zipped(note("a", 90 * kib)) + framed(note("b")), gzip).body,
            framed(note("ab")));
  EXPECT_THAT(status_of(caller.call("Unary", zipped(note("a", mib)), gzip)),
              StartsWith("RESOURCE_EXHAUSTED"));
  EXPECT_THAT(status_of(caller.call("Unary", h2::framed("plain", true), gzip)), HasSubstr("not valid gzip"));
  const h2::Reply& other = caller.call("Unary", zipped(note("a")), {{"grpc-encoding", "snappy"}});
  EXPECT_THAT(status_of(other), StartsWith("UNIMPLEMENTED"));
  EXPECT_EQ(other.field("grpc-accept-encoding"), "gzip");
}

HTTP2_TEST(GrpcMessages, RepliesAreCompressedOnlyForAClientThatAcceptsIt) {
  const Server server = serve_probe({}, {"--grpc.gzip=true"});
  Caller caller(server);
  const Note large = note("a", 10 * kib);
  for (const char* method : {"Unary", "Chat"}) {
    const h2::Reply& reply = caller.call(method, framed(large), {{"grpc-accept-encoding", "identity, gzip"}});
    EXPECT_EQ(reply.field("grpc-encoding"), "gzip");
    EXPECT_EQ(reply.body, zipped(large));
    EXPECT_EQ(caller.call(method, framed(large), {{"grpc-accept-encoding", "deflate"}}).body, framed(large));
  }
}

HTTP2_TEST(GrpcFlow, AHandlerThatDoesNotReadHoldsUpOnlyItsSender) {
  mt::Event go_on;
  const Server server = serve_probe({.upload = [&go_on](Notes& in) {
    go_on.wait().value();
    return Handlers().upload(in);
  }});
  Caller caller(server);
  std::string many;
  for (int count = 0; count < 1000; ++count) many += framed(note("a", kib));
  const std::uint32_t id = caller.begin("Upload");
  const std::size_t sent = caller.upload(id, many, 0, 2min);
  EXPECT_EQ(sent, 65535U);
  EXPECT_EQ(status_of(caller.call("Unary", framed(note("", mib)))), "OK");
  go_on.set();
  caller.upload(id, std::string_view(many).substr(sent), h2::end_stream);
  EXPECT_EQ(caller.await(id).body, framed(note(std::string(1000, 'a'))));
}

HTTP2_TEST(GrpcFlow, AWriterWaitsForItsClientForAsLongAsThatLikes) {
  int written = 0;
  const Server server = serve_probe({.download = [&written](const Note& request, Out& out) {
    for (; written < 500; ++written) out.write(request).value();
    return mt::Result<void>();
  }});
  Caller caller(server.address(), {});
  const std::uint32_t id = caller.begin("Download");
  caller.upload(id, framed(note("", kib)), h2::end_stream);
  take(3min);
  EXPECT_LT(written, 140);
  caller.window_update(id, mib);
  EXPECT_EQ(status_of(caller.await(id)), "OK");
  EXPECT_EQ(caller.await(id).body.size(), 500 * framed(note("", kib)).size());
}

HTTP2_TEST(GrpcFlow, SeveralMicroThreadsMayWriteButOnlyOneMayWaitToRead) {
  const Server server = serve_probe({.chat = [](Notes& in, Out& out) {
    const auto write = [&out] {
      for (int count = 0; count < 20; ++count) out.write(note("a", 10 * kib)).value();
    };
    const auto read = [&in] { return in.read(); };
    const auto [a, b, first, second] = mt::exec_all_task(write, write, read, read);
    EXPECT_NE(first.failed_with(Errc::busy), second.failed_with(Errc::busy));
    return a && b ? mt::Result<void>() : mt::grpc::error(Code::internal);
  }});
  Caller caller(server);
  const std::uint32_t id = caller.begin("Chat");
  take(1s);
  caller.upload(id, framed(note("")), h2::end_stream);
  std::string expected;
  for (int count = 0; count < 40; ++count) expected += framed(note("a", 10 * kib));
  EXPECT_TRUE(caller.await(id).body == expected);
  EXPECT_EQ(status_of(caller.await(id)), "OK");
}

LOAD_TEST(GrpcFlow, MessagesThatTogetherExceedTheBudgetAllArriveInTurn) {
  const Server server = serve_probe({.unary = [](const Note& request) { return note(request.text()); }},
                                    {"--limits.memory", "16MiB"});
  auto path = mt::test::Proxy::tcp(server.address());
  path.delay(1ms);
  Caller caller(path.address());
  const std::string large = framed(note("a", mib));
  mt::TaskSet senders;
  for (const int count : upto(40)) {
    const std::uint32_t id = caller.begin(count % 2 == 0 ? "Unary" : "Upload");
    const auto send = [&, id] {
      caller.upload(id, large, h2::end_stream);
      EXPECT_EQ(status_of(caller.await(id)), "OK");
    };
    senders.spawn(send).value();
  }
  while (!senders.wait(2ms)) EXPECT_LE(metric_of(server, "mt_memory_held_bytes"), 16 * mib);
}

}  // namespace
