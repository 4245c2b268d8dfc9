// What a call sends, and what it makes of each kind of reply.

#include <micro_thread/http/detail/gzip.h>

#include "peer.h"

namespace {

mt::Result<Note> call_once(const Peer::Script& script, grpc::ClientOptions options = {},
                           grpc::ReplyInfo* info = nullptr) {
  const Peer peer(script);
  return peer.client(std::move(options)).Unary(note("hello"), {}, {.info = info});
}

Peer::Script http_reply(const std::string& status, const std::string& type = "text/html") {
  return [=](PeerCall& call) {
    call.connection.send_headers(call.id, {{":status", status}, {"content-type", type}}, false);
    call.connection.send(NGHTTP2_DATA, NGHTTP2_FLAG_END_STREAM, call.id, "<html>Sorry</html>");
  };
}

Peer::Script body_reply(const std::string& body, const mt::HttpFields& headers = {}) {
  return [=](PeerCall& call) {
    call.head(headers);
    call.data(body);
    call.status();
  };
}

std::string zipped(const std::string& text) {
  std::string bytes;
  mt::detail::http::Deflater().write(note(text).SerializeAsString(), true, bytes);
  return framed(bytes, true);
}

}  // namespace

MT_TEST(Request, HasTheHeadersOfTheProtocol) {
  const Peer peer;
  EXPECT_EQ(summary(peer.client().Unary(note("hello"))), "hello");
  EXPECT_EQ(peer.calls.at(0).headers, (mt::HttpFields{{":method", "POST"},
                                                      {":scheme", "http"},
                                                      {":path", "/probe.Probe/Unary"},
                                                      {":authority", "localhost"},
                                                      {"grpc-timeout", "30000000u"},
                                                      {"te", "trailers"},
                                                      {"content-type", "application/grpc"},
                                                      {"grpc-accept-encoding", "gzip"},
                                                      {"user-agent", "grpc-mt"}}));
  EXPECT_FALSE(peer.calls[0].reset_with);
}

REAL_TEST(Request, ItsAuthorityIsTheReplicasNameUnlessOneIsSet) {
  const Peer peer(Peer::echo, {.address = any_port()});
  const std::string name = "localhost" + peer.address().substr(peer.address().find(':'));
  EXPECT_OK(peer.client().Unary({}));
  EXPECT_OK(ProbeClient(name).Unary({}));
  EXPECT_OK(peer.client({.authority = "shop.test"}).Unary({}));
  EXPECT_EQ(peer.calls.at(0).header(":authority"), peer.address());
  EXPECT_EQ(peer.calls.at(1).header(":authority"), name);
  EXPECT_EQ(peer.calls.at(2).header(":authority"), "shop.test");
}

MT_TEST(Request, CarriesTheClientsMetadataAndThenItsOwn) {
  const Peer peer;
  const ProbeClient client = peer.client({.metadata = {{"X-Tenant", "a"}, {"user-agent", "shop/1"}}});
  EXPECT_OK(client.Unary({}, {}, {.metadata = {{"x-tenant", "b"}, {"id-bin", std::string("\0\xff", 2)}}}));
  const mt::HttpFields& headers = peer.calls.at(0).headers;
  EXPECT_EQ(
      mt::HttpFields(headers.begin() + 8, headers.end()),
      (mt::HttpFields{{"x-tenant", "a"}, {"x-tenant", "b"}, {"id-bin", "AP8"}, {"user-agent", "shop/1"}}));
}

MT_TEST(Request, ThatCannotBeSentFailsAtOnceAndShowsNoSecret, .runs = 1) {
  const Peer peer;
  const ProbeClient client = peer.client({.max_send = 100});
  const grpc::CallOptions bad{.metadata = {{"authorization", "secret\r\nx: y"}}};
  for (const std::string& text : {outcome(client.Unary({}, {}, bad)), outcome(client.Chat({}, bad))})
    EXPECT_THAT(text, testing::AllOf(HasSubstr("authorization"), Not(HasSubstr("secret"))));
  EXPECT_THAT(outcome(client.Unary({}, {}, {.metadata = {{"grpc-timeout", "1S"}}})), HasSubstr("gRPC's own"));
  const Note large = note(std::string(100, 'x'));
  EXPECT_EQ(outcome(client.Unary(large)),
            "send a message /probe.Probe/Unary: RESOURCE_EXHAUSTED: it is too large (limit 100)");
  EXPECT_FAILS(client.Download(large), Code::resource_exhausted);
  EXPECT_TRUE(peer.connections.empty());
  EXPECT_EQ(client.stats().failed, 5);
}

MT_TEST(Request, WithHeadersPastAllBoundsFailsAlone, .runs = 1) {
  const Peer peer;
  const ProbeClient client = peer.client();
  const auto reply = client.Safe({}, {}, {.metadata = {{"x", std::string(2 << 20U, 'x')}}});
  ASSERT_TRUE(fails_with(reply, Code::resource_exhausted));
  EXPECT_FALSE(reply.error().may_have_been_sent());
  EXPECT_EQ(summary(client.Unary(note("next"))), "next");
  EXPECT_EQ(peer.connections.size(), 1);
}

MT_TEST(Request, IsCompressedIfTheClientOrTheCallAsks, .runs = 1) {
  const Peer peer;
  const ProbeClient client = peer.client({.gzip = true});
  EXPECT_EQ(summary(client.Unary(note("a"))), "(compressed)");
  EXPECT_EQ(peer.calls.back().header("grpc-encoding"), "gzip");
  EXPECT_EQ(summary(client.Unary(note("a"), {}, {.gzip = false})), "a");
  EXPECT_EQ(peer.calls.back().header("grpc-encoding"), "(none)");
  for (const bool gzip : {true, false}) {
    auto upload = client.Upload({}, {.gzip = gzip}).value();
    upload.set_compression(false);
    EXPECT_OK(upload.write(note("a")));
    upload.set_compression(true);
    EXPECT_OK(upload.write(note("b")));
    EXPECT_EQ(summary(upload.finish()), gzip ? "a(compressed)" : "ab");
  }
}

MT_TEST(Reply, GivesItsMetadataToACallThatAsks) {
  grpc::ReplyInfo info{.details = "stale"};
  const auto script = [](PeerCall& call) {
    call.connection.send_headers(call.id, {{":status", "103"}, {"link", "early"}}, false);
    call.head({{"a", "1"}, {"b-bin", "AP8="}, {"grpc-encoding", "gzip"}});
    call.data(zipped("small"));
    call.status(Code::ok, {{"c", "3"}});
  };
  EXPECT_EQ(summary(call_once(script, {}, &info)), "small");
  EXPECT_EQ(info.headers, (grpc::Metadata{{"a", "1"}, {"b-bin", std::string("\0\xff", 2)}}));
  EXPECT_EQ(info.trailers, (grpc::Metadata{{"c", "3"}}));
  EXPECT_EQ(info.details, "");
  EXPECT_TRUE(info.was_compressed);
}

MT_TEST(Reply, WithAStatusNamesTheReplicaAndTheMethod) {
  const Peer peer([](PeerCall& call) {
    call.status(Code::not_found,
                {{"grpc-message", "no%20%C3%A9%0A"}, {"why", "gone"}, {"grpc-status-details-bin", "CAU"}});
  });
  grpc::ReplyInfo info;
  const auto reply = peer.client().Unary({}, {}, {.info = &info});
  ASSERT_TRUE(fails_with(reply, Code::not_found));
  EXPECT_EQ(reply.error().peer_message(), "no \u00e9\n");
  EXPECT_EQ(reply.error().peer(), peer.address() + "/probe.Probe/Unary");
  EXPECT_TRUE(reply.error().may_have_been_sent());
  EXPECT_TRUE(info.headers.empty());
  EXPECT_EQ(info.trailers, (grpc::Metadata{{"why", "gone"}}));
  EXPECT_EQ(info.details, "\x08\x05");
}

MT_TEST(Reply, FromAProxyGivesTheMappedCodeAndNamesTheStatus, .runs = 2) {
  for (const auto& [status, code] : {std::pair{"404", Code::unimplemented},
                                     {"503", Code::unavailable},
                                     {"429", Code::unavailable},
                                     {"401", Code::unauthenticated},
                                     {"403", Code::permission_denied},
                                     {"400", Code::internal},
                                     {"500", Code::unknown},
                                     {"200", Code::unknown}}) {
    const auto reply = call_once(http_reply(status));
    EXPECT_FAILS(reply, code);
    EXPECT_THAT(outcome(reply), HasSubstr(fmt::format("HTTP {}", status)));
  }
  const auto bare = [](PeerCall& call) { call.connection.send_headers(call.id, {{":status", "502"}}, true); };
  EXPECT_FAILS(call_once(bare), Code::unavailable);
  const auto with_status = [](PeerCall& call) {
    call.connection.send_headers(call.id, {{":status", "502"}, {"grpc-status", "5"}}, true);
  };
  EXPECT_FAILS(call_once(with_status), Code::not_found);
}

MT_TEST(Reply, WithoutAGrpcStatusIsAnError, .runs = 2) {
  const auto ends_with_data = [](PeerCall& call) {
    call.head({{"grpc-status", "0"}});  // It does not count here.
    call.message("all");
    call.connection.send(NGHTTP2_DATA, NGHTTP2_FLAG_END_STREAM, call.id);
  };
  const auto ends_with_trailers = [](PeerCall& call) {
    call.message("all");
    call.connection.send_headers(call.id, {{"other", "1"}}, true);
  };
  for (const Peer::Script& script : {Peer::Script(ends_with_data), Peer::Script(ends_with_trailers)}) {
    EXPECT_THAT(outcome(call_once(script)), HasSubstr("INTERNAL: the reply ended with no grpc-status"));
    const Peer peer(script);
    auto download = peer.client().Download({}).value();
    EXPECT_EQ(summary(download.read()), "all");
    EXPECT_EQ(summary(download.read()), "INTERNAL");
  }
  EXPECT_FAILS(call_once([](PeerCall& call) { call.status(static_cast<Code>(99)); }), Code::unknown);
}

MT_TEST(Reply, ToAUnaryCallMustBeExactlyOneMessage, .runs = 2) {
  const std::string one = framed(note("one").SerializeAsString());
  const auto flaw = [](const std::string& body, const mt::HttpFields& headers = {}) {
    const auto reply = call_once(body_reply(body, headers));
    EXPECT_FAILS(reply, Code::internal);
    return outcome(reply);
  };
  EXPECT_THAT(flaw(""), HasSubstr("no message"));
  EXPECT_THAT(flaw(one + one), HasSubstr("more than one message"));
  EXPECT_THAT(flaw(one.substr(0, 7)), HasSubstr("cut short"));
  EXPECT_THAT(flaw('\7' + one.substr(1)), HasSubstr("prefix"));
  EXPECT_THAT(flaw(framed("\xff\xff")), HasSubstr("/probe.Probe/Unary: INTERNAL: it is not a message"));
  EXPECT_THAT(flaw(zipped("one")), HasSubstr("no grpc-encoding"));
  EXPECT_THAT(flaw(zipped("one"), {{"grpc-encoding", "zstd"}}), HasSubstr("other than gzip"));
  EXPECT_THAT(flaw(framed("junk", true), {{"grpc-encoding", "gzip"}}), HasSubstr("not valid gzip"));
}

MT_TEST(Reply, PastTheLimitIsRefusedFromItsPrefixOrAsItIsDecompressed, .runs = 2) {
  const Peer peer([](PeerCall& call) { call.data(framed(std::string(1001, 'x')).substr(0, 5)); });
  const ProbeClient client = peer.client({.max_receive = 1000});
  EXPECT_THAT(outcome(client.Safe({})), HasSubstr("RESOURCE_EXHAUSTED: it is too large (limit 1000)"));
  auto download = client.Download({}).value();
  EXPECT_EQ(summary(download.read()), "RESOURCE_EXHAUSTED");
  settle();
  ASSERT_EQ(peer.calls.size(), 2);
  for (const PeerCall& call : peer.calls) EXPECT_EQ(call.reset_with, NGHTTP2_CANCEL);

  const auto bomb = body_reply(zipped(std::string(100'000, 'x')), {{"grpc-encoding", "gzip"}});
  EXPECT_FAILS(call_once(bomb, {.max_receive = 1000}), Code::resource_exhausted);
}

MT_TEST(Reply, WithBadOrHugeMetadataFailsItsCall, .runs = 1) {
  const std::string one = framed("");
  grpc::ReplyInfo info;
  EXPECT_THAT(outcome(call_once(body_reply(one, {{"a-bin", "!"}}), {}, &info)), HasSubstr("not base64"));
  const std::string long_value(40'000, 'x');
  EXPECT_FAILS(call_once(body_reply(one, {{"a", long_value}, {"b", long_value}})), Code::resource_exhausted);
}

MT_TEST(Reply, ThatIsAResetHasTheCodeOfThat, .runs = 2) {
  const auto code_after = [](std::uint32_t code) {
    return summary(call_once([=](PeerCall& call) { call.reset(code); }));
  };
  EXPECT_EQ(code_after(NGHTTP2_CANCEL), "CANCELLED");
  EXPECT_EQ(code_after(NGHTTP2_ENHANCE_YOUR_CALM), "RESOURCE_EXHAUSTED");
  EXPECT_EQ(code_after(NGHTTP2_INTERNAL_ERROR), "INTERNAL");
}

MT_TEST(Reply, ThatComesWhileTheRequestStillLeavesEndsBothSides, .runs = 5) {
  for (const bool server_resets : {true, false}) {
    const Peer peer(
        [=](PeerCall& call) {
          call.index == 0 ? call.answer("early") : call.status(Code::permission_denied);
          if (server_resets) call.reset(NGHTTP2_NO_ERROR);
        },
        {.gives_credit = false});
    const ProbeClient client = peer.client();
    const Note large = note(std::string(200'000, 'x'));
    EXPECT_EQ(summary(client.Unary(large)), "early");
    auto upload = client.Upload().value();
    EXPECT_OK(upload.write(large));
    EXPECT_FAILS(upload.write(large), Code::permission_denied);
    EXPECT_EQ(summary(upload.finish()), "PERMISSION_DENIED");
    settle();
    for (const PeerCall& call : peer.calls) EXPECT_TRUE(server_resets || call.reset_with == NGHTTP2_NO_ERROR);
    EXPECT_EQ(client.stats().replicas.at(0).in_flight, 0);
  }
}

MT_TEST(Reply, SpacesAroundAMessageAreKeptAndThoseAroundMetadataAreTrimmed, .runs = 2) {
  for (const std::string text : {"no such user: ", " indented", " "}) {
    const Peer peer([&](PeerCall& call) {
      call.head({{"first", " a b\t"}, {"id-bin", " AP8 "}});
      call.status(Code::not_found, {{"grpc-message", text}, {"last", "c "}});
    });
    grpc::ReplyInfo info;
    auto chat = peer.client().Chat().value();
    for (const auto& reply : {peer.client().Unary({}, {}, {.info = &info}), chat.read()}) {
      ASSERT_TRUE(fails_with(reply, Code::not_found));
      EXPECT_EQ(reply.error().peer_message(), text);
    }
    for (const grpc::ReplyInfo& heard : {info, chat.info()}) {
      EXPECT_EQ(heard.headers, (grpc::Metadata{{"first", "a b"}, {"id-bin", std::string("\0\xff", 2)}}));
      EXPECT_EQ(heard.trailers, (grpc::Metadata{{"last", "c"}}));
    }
  }
}

MT_TEST(Reply, TextThatIsNotUtf8FailsItsCallAndDoesNotFloodTheLog, .runs = 1) {
  const Peer peer(body_reply(framed("\x0a\x01\xff")));
  const ProbeClient client = peer.client();
  testing::internal::CaptureStderr();
  for (int left = 20; left != 0; --left) EXPECT_FAILS(client.Unary({}), Code::internal);
  // One a minute, and a minute may end here.
  EXPECT_LE(std::ranges::count(testing::internal::GetCapturedStderr(), '\n'), 2);
}
