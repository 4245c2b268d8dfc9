// HTTP/2 by ALPN.

#include "http2_peers.h"
#include "https_peers.h"

namespace {

mt::tls::Server offering_http2(std::string client_ca = {}) {
  const Certificate own = root().issue();
  return mt::tls::Server::create({own.file(), own.key_file(), std::move(client_ca), {"h2", "http/1.1"}})
      .value();
}

void speak_what_was_agreed(mt::Stream& stream) {
  if (stream.tls()->alpn != "h2") return greet(stream);
  h2::Peer peer(std::move(stream));
  peer.begin_as_server();
  echo_requests(peer);
}

}  // namespace

BOTH_CALLERS(VIRTUAL_TEST, Https, Http2IsUsedUnlessEitherOptionSaysNo) {
  const auto call = [&](http::Http2 use, std::vector<std::string> alpn = {}) {
    const SecureServer server(use == http::Http2::never ? greet : speak_what_was_agreed, offering_http2());
    http::ClientOptions options = trusting({.alpn = std::move(alpn)});
    options.http2 = use;
    return summary(Caller(has_base_url, server.url(), options).get("/two"));
  };
  EXPECT_EQ(call(http::Http2::when_offered), "200 /two");
  EXPECT_EQ(call(http::Http2::prior_knowledge), "200 /two");
  EXPECT_EQ(call(http::Http2::never), "200 localhost/");
  EXPECT_EQ(call(http::Http2::when_offered, {"http/1.1"}), "200 localhost/");
  EXPECT_EQ(call(http::Http2::never, {"h2", "http/1.1"}), "200 localhost/");
  EXPECT_EQ(call(http::Http2::never, {"h2"}), "200 localhost/");
}

// Past a second they all dial, and the first to finish does for all.
BOTH_CALLERS(VIRTUAL_TEST, Https, FirstCallsWaitForOneHandshakeAndThenShareOrDialTogether) {
  for (const auto& [has_http2, handshake, connections, time] : {std::tuple{true, 100ms, 1, 100ms},
                                                                {false, 100ms, 20, 200ms},
                                                                {true, 1500ms, 20, 1500ms},
                                                                {false, 1500ms, 20, 2500ms}}) {
    int open = 0;
    const mt::tls::Server tls = has_http2 ? offering_http2() : tls_server();
    const mt::Duration delay = handshake;
    const RawServer server([&](mt::Stream& stream) {
      if (!mt::sleep(delay) || !tls.handshake(stream)) return;
      ++open;
      speak_what_was_agreed(stream);
      --open;
    });
    const Caller caller(has_base_url, fmt::format("https://{}", server.address()), trusting());
    const Stopwatch watch;
    std::vector<mt::Duration> times;
    std::vector<http::StreamedResponse> held;
    mt::exec_all_task(upto(20), [&](int /*own*/) {
      held.push_back(caller.open({.url = "/"}).value());
      times.push_back(watch.elapsed());
    });
    EXPECT_EQ(times.front(), handshake);
    EXPECT_EQ(times.back(), has_http2 && handshake > 1s && !has_base_url ? 2500ms : time);
    mt::sleep(5s);
    EXPECT_EQ(server.connections, connections);
    EXPECT_EQ(open, has_http2 ? 1 : 20);
  }
}

BOTH_CALLERS(VIRTUAL_TEST, Https, ALoneCallerDoesNotWaitForSettings) {
  const SecureServer server(
      [](mt::Stream& stream) {
        h2::Peer peer(std::move(stream));
        std::array<char, NGHTTP2_CLIENT_MAGIC_LEN> preface{};
        ASSERT_EQ(peer.stream.read_some(preface).value(), preface.size());
        h2::Frame head = peer.next();
        while (head && head.type != NGHTTP2_HEADERS) head = peer.next();
        peer.settings({});
        reply(peer, head.stream, head.field(":scheme"));
        (void)hang();
      },
      offering_http2());
  EXPECT_EQ(summary(Caller(has_base_url, server.url(), trusting()).get("/")), "200 https");
}

BOTH_CALLERS(VIRTUAL_TEST, Https, ARefusedClientCertificateIsNotRetriedOverHttp2) {
  const SecureServer server(speak_what_was_agreed, offering_http2(root().file()));
  EXPECT_EQ(Caller(has_base_url, server.url(), trusting()).get("/").error().code(),
            mt::tls::Code::certificate_required);
  EXPECT_EQ(server.connections, 1);
}

BOTH_CALLERS(VIRTUAL_TEST, Https, AServerThatRequiresHttp1IsNoLongerOfferedHttp2) {
  const SecureServer server(
      [](mt::Stream& stream) {
        if (stream.tls()->alpn != "h2") return greet(stream);
        h2::Peer peer(std::move(stream));
        peer.begin_as_server();
        while (const h2::Frame head = next_request(peer)) peer.reset(head.stream, NGHTTP2_HTTP_1_1_REQUIRED);
      },
      offering_http2());
  for (const std::vector<std::string>& alpn : {std::vector<std::string>(), {"h2", "http/1.1"}, {"h2"}}) {
    const int before = server.connections;
    const Caller caller(has_base_url, server.url(), trusting({.alpn = alpn}));
    for ([[maybe_unused]] const int n : upto(2))
      EXPECT_EQ(summary(caller.send({.method = "POST"})), "200 localhost/");
    EXPECT_EQ(server.connections - before, 2);
  }
}

BOTH_CALLERS(VIRTUAL_TEST, Https, Http2GoesThroughATunnel) {
  const RawServer proxy([tls = offering_http2()](mt::Stream& stream) {
    (void)read_head(stream);
    if (stream.write_all("HTTP/1.1 200 \r\n\r\n") && tls.handshake(stream)) speak_what_was_agreed(stream);
  });
  http::ClientOptions options = trusting({.server_name = "localhost"});
  options.proxy = proxy.url();
  EXPECT_EQ(summary(Caller(has_base_url, "https://missing.test", options).get("/two")), "200 /two");
}

VIRTUAL_TEST(Https, NewTlsOptionsReplaceASharedConnectionButLetItsBodiesFinish) {
  const SecureServer server(speak_what_was_agreed, offering_http2());
  http::ClientOptions options = trusting();
  options.url = server.url();
  http::Client client(options);
  mt::Event may_end;
  auto old = start([&] {
    return client.send({.method = "PUT", .url = "/old", .stream = [&](Writer) { return may_end.wait(); }});
  });
  mt::sleep(1s);
  options.backend = trusting({.server_name = "localhost"}).backend;
  ASSERT_OK(client.configure(options));
  EXPECT_EQ(summary(client.get("/new")), "200 /new");
  may_end.set();
  EXPECT_EQ(summary(old.join()), "200 /old");
  EXPECT_EQ(server.connections, 2);
}
