#include "https_peers.h"

namespace {

/// It accepts CONNECT, and then is the far end of the tunnel itself.
RawServer tunnel(std::string& head, const std::string& answer, const Certificate& own) {
  return RawServer([&head, answer, tls = tls_server(own)](mt::Stream& stream) {
    head = read_head(stream);
    if (stream.write_all(answer) && tls.handshake(stream)) {
      head += read_head(stream);
      (void)stream.write_all("HTTP/1.1 204 \r\n\r\n");
    }
    (void)hang();
  });
}

}  // namespace

BOTH_CALLERS(VIRTUAL_TEST, Https, NamesItsHostAndKeepsItsConnection) {
  const SecureServer server;
  const Caller by_name(has_base_url, server.url(), trusting());
  for ([[maybe_unused]] const int n : upto(3)) EXPECT_EQ(summary(by_name.get("/")), "200 localhost/");
  EXPECT_EQ(server.connections, 1);
  EXPECT_EQ(summary(Caller(has_base_url, server.url("127.0.0.1"), trusting()).get("/")), "200 /");
}

VIRTUAL_TEST(Https, ReplicasGoByTheUrlsNameOrElseTheirOwn) {
  const SecureServer server;
  http::ClientOptions options = trusting();
  options.backend.addresses = {server.address().to_string()};
  EXPECT_EQ(summary(http::Client(options).get("/")), "200 /");
  options.url = "https://localhost";
  EXPECT_EQ(summary(http::Client(options).get("/")), "200 localhost/");
  options.url = "http://localhost";
  EXPECT_THAT(outcome(http::Client().configure(options)), HasSubstr("its URL is not https"));
}

BOTH_CALLERS(VIRTUAL_TEST, Https, ACertificateFaultSaysWhichAndIsNotRetried) {
  const std::vector<std::pair<Certificate, mt::tls::Code>> cases{
      {root().issue({.names = "DNS:other.test"}), mt::tls::Code::wrong_name},
      {root().issue({.valid_until = -1h}), mt::tls::Code::expired},
      {Certificate::self_signed(), mt::tls::Code::self_signed},
      {Certificate::authority().issue(), mt::tls::Code::untrusted}};
  for (const auto& [certificate, fault] : cases) {
    const SecureServer server(greet, tls_server(certificate));
    const Caller caller(has_base_url, server.url(), trusting());
    const mt::Error error = caller.get("/").error();
    EXPECT_EQ(error.code(), fault) << error;
    EXPECT_EQ(error.step(), "handshake");
    EXPECT_FALSE(error.may_have_been_sent());
    mt::sleep(1min);
    EXPECT_EQ(server.connections, 1);
  }
}

VIRTUAL_TEST(Https, VerifiesByDefault) {
  const SecureServer server;
  EXPECT_EQ(http::get(server.url()).error().code(), mt::tls::Code::untrusted);
}

BOTH_CALLERS(VIRTUAL_TEST, Https, AClientCertificateIsShownAndItsRefusalIsNotRetried) {
  const SecureServer server(greet, tls_server(root().issue(), root().file()));
  const auto call = [&](const Certificate& own) {
    return Caller(has_base_url, server.url(), trusting({.certificate = own.file(), .key = own.key_file()}))
        .get("/");
  };
  EXPECT_EQ(summary(call(root().issue({.common_name = "billing"}))), "200 localhost/billing");
  EXPECT_EQ(call(Certificate::self_signed()).error().code(), mt::tls::Code::certificate_rejected);
  EXPECT_EQ(Caller(has_base_url, server.url(), trusting()).get("/").error().code(),
            mt::tls::Code::certificate_required);
  EXPECT_EQ(server.connections, 3);
}

VIRTUAL_TEST(Https, NewTlsOptionsReplaceTheConnections) {
  const SecureServer server(greet, tls_server(root().issue(), root().file()));
  http::Client client;
  for (const char* name : {"old", "new"}) {
    const Certificate own = root().issue({.common_name = name});
    for ([[maybe_unused]] const int same_files : upto(2)) {
      http::ClientOptions options = trusting({.certificate = own.file(), .key = own.key_file()});
      options.url = server.url();
      ASSERT_OK(client.configure(options));
      EXPECT_EQ(summary(client.get("/")), fmt::format("200 localhost/{}", name));
    }
  }
  EXPECT_EQ(server.connections, 2);
}

VIRTUAL_TEST(Https, NewTlsOptionsAlsoReplaceAConnectionThatIsBeingMade) {
  const RawServer server([tls = tls_server(root().issue(), root().file())](mt::Stream& stream) {
    if (mt::sleep(500ms) && tls.handshake(stream)) greet(stream);
  });
  const auto options = [&](const Certificate& own) {
    http::ClientOptions made = trusting({.certificate = own.file(), .key = own.key_file()});
    made.url = fmt::format("https://{}", server.address());
    return made;
  };
  http::Client client(options(root().issue({.common_name = "old"})));
  EXPECT_FAILS(client.get("/", 100ms), Errc::timed_out);
  ASSERT_OK(client.configure(options(root().issue({.common_name = "new"}))));
  EXPECT_EQ(summary(client.get("/")), "200 /new");
}

VIRTUAL_TEST(Https, AnotherNameForTheSameAddressIsVerifiedAnew) {
  const SecureServer server(greet, tls_server(root().issue({.names = "DNS:named.test"})));
  http::ClientOptions options = trusting();
  options.backend.addresses = {fmt::format("named.test:{}", server.address().port())};
  http::Client client(options);
  EXPECT_EQ(summary(client.get("/")), "200 named.test/");
  options.backend.addresses = {server.address().to_string()};
  ASSERT_OK(client.configure(options));
  const auto response = client.get("/");
  ASSERT_FALSE(response);
  EXPECT_EQ(response.error().code(), mt::tls::Code::wrong_name);
}

BOTH_CALLERS(VIRTUAL_TEST, Https, ACloseWithoutCloseNotifyMustNotEndABody) {
  const auto outcome_of = [&](const std::string& bytes, bool notifies) {
    const SecureServer server([&](mt::Stream& stream) {
      (void)read_head(stream);
      (void)stream.write_all(bytes);
      if (notifies) return;
      ::shutdown(stream.fd(), SHUT_WR);
      (void)hang();
    });
    return summary(Caller(has_base_url, server.url(), trusting()).send({.method = "POST", .url = "/"}));
  };
  EXPECT_EQ(outcome_of("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nwhole", false), "200 whole");
  EXPECT_THAT(outcome_of("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\npart", false),
              HasSubstr("in the middle"));
  EXPECT_THAT(outcome_of("HTTP/1.1 200 OK\r\n\r\nmaybe", false), HasSubstr("without a TLS close_notify"));
  EXPECT_EQ(outcome_of("HTTP/1.1 200 OK\r\n\r\nwhole", true), "200 whole");
}

// The call gives up during the handshake. That goes on, so the tickets find the connection idle.
VIRTUAL_TEST(Https, AConnectionOutlastsItsCallerAndItsSessionTickets) {
  const RawServer server([tls = tls_server()](mt::Stream& stream) {
    if (mt::sleep(1s) && tls.handshake(stream) && stream.write_some("")) greet(stream);
  });
  http::ClientOptions options = trusting();
  options.url = fmt::format("https://{}", server.address());
  const http::Client client(options);
  const auto early = client.get("/", 100ms);
  EXPECT_FAILS(early, Errc::timed_out);
  EXPECT_EQ(early.error().step(), "handshake");
  mt::sleep(5s);
  EXPECT_EQ(summary(client.get("/", 100ms)), "200 /");
  EXPECT_EQ(server.connections, 1);
}

BOTH_CALLERS(VIRTUAL_TEST, Https, SlowHandshakesDoNotMultiplyTheConnections) {
  const RawServer server([tls = tls_server()](mt::Stream& stream) {
    if (!mt::sleep(100ms) || !tls.handshake(stream)) return;
    while (!read_head(stream).empty() && mt::sleep(1ms)) (void)stream.write_all("HTTP/1.1 204 \r\n\r\n");
  });
  const Caller caller(has_base_url, fmt::format("https://{}", server.address()), trusting());
  EXPECT_OK(caller.get("/"));
  mt::exec_all_task(upto(5), [&](int /*own*/) {
    for ([[maybe_unused]] const int n : upto(30)) EXPECT_OK(caller.get("/"));
  });
  EXPECT_EQ(server.connections, 5);
}

BOTH_CALLERS(VIRTUAL_TEST, Https, OneDeadlineSpansTheHandshake) {
  const RawServer silent([](mt::Stream&) { (void)hang(); });
  const Stopwatch watch;
  const auto response =
      Caller(has_base_url, fmt::format("https://{}", silent.address()), trusting()).get("/", 1s);
  EXPECT_FAILS(response, Errc::timed_out);
  EXPECT_EQ(response.error().step(), "handshake");
  EXPECT_EQ(watch.elapsed(), 1s);
}

BOTH_CALLERS(REAL_TEST, Https, AnUploadGetsAnEarlyRefusal) {
  for (const bool closes : {false, true}) {
    const SecureServer server([&](mt::Stream& stream) {
      (void)read_head(stream);
      mt::sleep(20ms);
      (void)stream.write_all("HTTP/1.1 413 \r\nContent-Length: 2\r\n\r\nno");
      if (!closes) (void)hang();
    });
    EXPECT_EQ(summary(Caller(has_base_url, server.url(), trusting())
                          .send({.method = "PUT", .url = "/", .body = flood()})),
              "413 no");
  }
}

VIRTUAL_TEST(Https, ARedirectMayLeadToItButNotFromIt) {
  const auto plain = FakeHttpBackend::start(
      {}, [&](const ReceivedRequest& request) { return redirect(301, std::string(*request.header("to"))); });
  const SecureServer secure;
  const SecureServer downgrading([&](mt::Stream& stream) {
    (void)read_head(stream);
    (void)stream.write_all(fmt::format("HTTP/1.1 302 \r\nLocation: {}\r\n\r\n", plain.url()));
  });
  const http::Client client(trusting());
  EXPECT_EQ(summary(client.send({.url = plain.url(), .headers = {{"To", secure.url()}}})), "200 localhost/");
  EXPECT_THAT(summary(client.get(downgrading.url())), HasSubstr("from https to http"));
  EXPECT_THAT(plain.requests(), SizeIs(1));
}

BOTH_CALLERS(VIRTUAL_TEST, Https, GoesThroughATunnelThatAloneGetsTheProxysCredentials) {
  std::string heads;
  const RawServer proxy = tunnel(heads, "HTTP/1.0 200 Established\r\nContent-Length: 7\r\n\r\n",
                                 root().issue({.names = "DNS:missing.test"}));
  http::ClientOptions options = trusting();
  options.proxy = fmt::format("http://me:pw@{}", proxy.address());
  EXPECT_EQ(summary(Caller(has_base_url, "https://missing.test", options).get("/a")), "204 ");
  EXPECT_EQ(
      heads,
      "CONNECT missing.test:443 HTTP/1.1\r\nHost: missing.test:443\r\nProxy-Authorization: Basic "
      "bWU6cHc=\r\n\r\n"
      "GET /a HTTP/1.1\r\nHost: missing.test\r\nUser-Agent: micro_thread\r\nAccept-Encoding: gzip\r\n\r\n");
  EXPECT_EQ(Caller(has_base_url, "https://other.test", options).get("/").error().code(),
            mt::tls::Code::wrong_name);
}

BOTH_CALLERS(VIRTUAL_TEST, Https, ARefusedTunnelIsAnErrorAndNeverAResponse) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"HTTP/1.1 407 secret\r\n\r\n",
       "Permission denied: the peer said \"407 Proxy Authentication Required\""},
      {"HTTP/1.1 302 \r\nLocation: /\r\n\r\n", "Connection refused: the peer said \"302 Found\""},
      {"HTTP/1.1 200 \r\n\r\nHTTP/1.1 200 \r\n\r\n", "Malformed frame: the proxy sent more than a head"},
      {"HTTP/1.1 200", "Deadline passed"}};
  for (const auto& [answer, cause] : cases) {
    std::string heads;
    const RawServer proxy = tunnel(heads, answer, root().issue());
    http::ClientOptions options = trusting();
    options.proxy = fmt::format("http://me:secret@{}", proxy.address());
    EXPECT_EQ(summary(Caller(has_base_url, "https://missing.test", options).get("/", 1s)),
              fmt::format("tunnel through the proxy {}: {}", proxy.address(), cause));
  }
}
