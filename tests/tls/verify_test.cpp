// Who is accepted, and what the errors say.

#include <micro_thread/client/internal/dialer.h>
#include <micro_thread/tls/internal/session_cache.h>
#include <micro_thread/tls/internal/ticket_keys.h>

#include "tls/support.h"

namespace {

using namespace std::string_view_literals;
using mt::tls::Client;
using mt::tls::Server;

/// So that the client has the session ticket.
void exchange_a_line(TlsPair& pair) {
  pair.connected.value();
  pair.far.write_all("hello\n").value();
  EXPECT_EQ(read_text(pair.near), "hello\n");
}

REAL_TEST(TlsVerify, EachFaultOfAServersCertificateHasItsOwnError) {
  const Pki pki;
  const Certificate& ca = pki.authority;
  const std::array<std::tuple<Certificate, mt::tls::Code, const char*>, 7> cases{{
      {ca.issue({.names = "DNS:other.test"}), mt::tls::Code::wrong_name, "is for another name"},
      {ca.issue({.names = "DNS:local*"}), mt::tls::Code::wrong_name, "is for another name"},
      {ca.issue({.valid_until = -1h}), mt::tls::Code::expired, "has expired"},
      {ca.issue({.valid_from = 1h}), mt::tls::Code::not_yet_valid, "is not valid yet"},
      {Certificate::self_signed(), mt::tls::Code::self_signed, "is self-signed"},
      {Certificate::authority().issue(), mt::tls::Code::untrusted, "is not from a trusted authority"},
      {ca.issue({.is_authority = true}), mt::tls::Code::bad_certificate, "purpose"},
  }};
  for (const auto& [certificate, code, words] : cases) {
    const TlsPair pair(pki.client(), Pki::server_as(certificate));
    ASSERT_TRUE(fails_for_tls(pair.connected, code));
    EXPECT_THAT(outcome(pair.connected), HasSubstr(words));
    EXPECT_EQ(pair.connected.error().step(), "handshake");
    EXPECT_TRUE(mt::detail::is_certificate_failure(pair.connected.error()));
    EXPECT_FALSE(pair.connected.error().may_have_been_sent());
    EXPECT_TLS_FAILS(pair.accepted, mt::tls::Code::certificate_rejected);
  }
}

REAL_TEST(TlsVerify, ANameIsAskedForAndAnAddressIsNot) {
  const Pki pki;
  for (const auto& [host, asked_for] : {std::pair{"localhost", "localhost"},
                                        {"LocalHost.", "LocalHost"},
                                        {"127.0.0.1", ""},
                                        {"[::1]", ""},
                                        {"::1%lo", ""},
                                        {"", ""}}) {
    const TlsPair pair(pki.client(), pki.server(), host);
    ASSERT_OK(pair.connected) << host;
    EXPECT_EQ(pair.far.tls()->server_name, asked_for);
  }
}

REAL_TEST(TlsVerify, AnAddressMustBeAmongTheCertificatesAddresses) {
  const Pki pki;
  EXPECT_TLS_FAILS(TlsPair(pki.client(), pki.server(), "127.0.0.2").connected, mt::tls::Code::wrong_name);
  const Server by_text =
      Pki::server_as(pki.authority.issue({.common_name = "127.0.0.1", .names = "DNS:127.0.0.1"}));
  EXPECT_TLS_FAILS(TlsPair(pki.client(), by_text, "127.0.0.1").connected, mt::tls::Code::wrong_name);
}

REAL_TEST(TlsVerify, AMalformedNameIsRefusedAndAUnixSocketNeedsOne) {
  const Pki pki;
  for (const std::string_view host : {".localhost"sv, "localhost:443"sv, "localhost\0.other.test"sv, "*"sv})
    EXPECT_FAILS(TlsPair(pki.client(), pki.server(), host).connected, Errc::bad_address);
  EXPECT_THAT(outcome(TlsPair(pki.client(), pki.server(), "", abstract_address()).connected),
              HasSubstr("has no name to verify"));
  EXPECT_OK(TlsPair(pki.client(), pki.server(), "localhost", abstract_address()).connected);
}

REAL_TEST(TlsVerify, ServerNameStandsInForTheHost) {
  const Pki pki;
  const Client client = Client::create({.ca = pki.authority.file(), .server_name = "db.shop.test"}).value();
  const TlsPair pair(client, Pki::server_as(pki.authority.issue({.names = "DNS:*.shop.test"})), "127.0.0.1");
  ASSERT_OK(pair.connected);
  EXPECT_EQ(pair.far.tls()->server_name, "db.shop.test");
  EXPECT_TLS_FAILS(TlsPair(client, pki.server(), "localhost").connected, mt::tls::Code::wrong_name);
}

REAL_TEST(TlsVerify, SkippingItAcceptsAnyoneAndVouchesForNobody) {
  const TlsPair pair(Client::create({.insecure_skip_verify = true}).value(),
                     Pki::server_as(Certificate::self_signed({.valid_until = -1h})), "other.test");
  ASSERT_OK(pair.connected);
  EXPECT_EQ(pair.near.tls()->subject, "");
  EXPECT_THAT(pair.near.tls()->names, testing::IsEmpty());
}

// The only test that uses the system's store, which a process loads once.
TEST(TlsVerify, TheDefaultIsTheSystemsStoreAndItIsLoadedOnce) {
  const Pki pki;
  const std::string store = pki.authority.write("store.pem", pki.authority.pem());
  ::setenv("SSL_CERT_FILE", store.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  mt::run([&] {
    EXPECT_OK(TlsPair(Client::create().value(), pki.server()).connected);
    std::filesystem::remove(store);
    EXPECT_OK(TlsPair(Client::create().value(), pki.server()).connected);
    const Pki other;
    EXPECT_TLS_FAILS(TlsPair(Client::create().value(), other.server()).connected, mt::tls::Code::untrusted);
    EXPECT_TLS_FAILS(TlsPair(other.client(), pki.server()).connected, mt::tls::Code::untrusted);
  });
}

REAL_TEST(TlsVerify, EachSideLearnsWhoTheOtherIs) {
  const Pki pki;
  const TlsPair pair(pki.client_as(pki.billing), pki.mutual_server());
  ASSERT_OK(pair.accepted);
  EXPECT_EQ(pair.far.tls()->subject, "CN=billing,O=Tests");
  EXPECT_EQ(pair.far.tls()->common_name, "billing");
  EXPECT_THAT(pair.far.tls()->names, ElementsAre("spiffe://shop/billing"));
  EXPECT_THAT(pair.near.tls()->names, ElementsAre("localhost", "127.0.0.1", "::1"));
  EXPECT_EQ(TlsPair(pki.client_as(pki.billing), pki.server()).far.tls()->subject, "");
}

REAL_TEST(TlsVerify, ARefusedClientLearnsWhyAtItsFirstReadOrWrite) {
  const Pki pki;
  const std::array<std::tuple<Client, mt::tls::Code, mt::tls::Code>, 3> cases{{
      {pki.client(), mt::tls::Code::no_certificate, mt::tls::Code::certificate_required},
      {pki.client_as(Pki().billing), mt::tls::Code::untrusted, mt::tls::Code::certificate_rejected},
      {pki.client_as(pki.authority.issue({.valid_until = -1h})), mt::tls::Code::expired,
       mt::tls::Code::certificate_rejected},
  }};
  for (const auto& [client, servers_error, clients_error] : cases) {
    TlsPair reads(client, pki.mutual_server());
    ASSERT_OK(reads.connected);
    EXPECT_TLS_FAILS(reads.accepted, servers_error);
    std::array<char, 600> room{};
    EXPECT_TLS_FAILS(reads.near.read_some(room, 10s), clients_error);

    TlsPair writes(client, pki.mutual_server());
    writes.far.close();
    EXPECT_TLS_FAILS(writes.near.write_all(flood(), 10s), clients_error);
  }
}

REAL_TEST(TlsVerify, APeerThatSpeaksSomethingElseIsNamedAtOnce) {
  const Pki pki;
  StreamPair to_server;
  ASSERT_OK(to_server.near.write_all("hi\n"));
  EXPECT_TLS_FAILS(pki.server().handshake(to_server.far, 10s), mt::tls::Code::not_tls);
  StreamPair to_client;
  ASSERT_OK(to_client.far.write_all("HTTP/1.1 400 Bad Request\r\n"));
  EXPECT_TLS_FAILS(pki.client().handshake(to_client.near, "localhost", 10s), mt::tls::Code::not_tls);
}

REAL_TEST(TlsAlpn, TheServersOrderDecidesAndNoOverlapFails) {
  const Pki pki;
  const Server server = Server::create({pki.leaf.file(), pki.leaf.key_file(), {}, {"two", "one"}}).value();
  const auto offering = [&](std::vector<std::string> alpn) {
    return Client::create({.ca = pki.authority.file(), .alpn = std::move(alpn)}).value();
  };
  const TlsPair pair(offering({"one", "two"}), server);
  EXPECT_EQ(pair.near.tls()->alpn, "two");
  EXPECT_EQ(pair.far.tls()->alpn, "two");
  EXPECT_EQ(TlsPair(offering({}), server).near.tls()->alpn, "");
  EXPECT_EQ(TlsPair(offering({"one"}), pki.server()).near.tls()->alpn, "");
  EXPECT_TLS_FAILS(TlsPair(offering({"three"}), server).connected, mt::tls::Code::nothing_in_common);
}

REAL_TEST(TlsAlpn, ADialerOffersItsOwnListUnlessTheUserSetOneAndEachListHasItsSession) {
  const Pki pki;
  const TlsLineServer server(
      Server::create({pki.leaf.file(), pki.leaf.key_file(), {}, {"two", "one"}}).value());
  const auto agreed = [&](const Client& client, std::vector<std::string> alpn) {
    const mt::detail::Dialer dialer({.host = "localhost", .tls = client, .alpn = std::move(alpn)});
    mt::Stream stream = dialer.dial(std::array{server.address()}, 10s).value();
    stream.write_all("hello\n").value();
    EXPECT_EQ(read_text(stream), "hello\n");
    return stream.tls()->alpn + (stream.tls()->resumed ? " resumed" : "");
  };
  const Client client = pki.client();
  EXPECT_EQ(agreed(client, {"one", "two"}), "two");
  EXPECT_EQ(agreed(client, {"one"}), "one");
  EXPECT_EQ(agreed(client, {}), "");
  EXPECT_EQ(agreed(client, {"one", "two"}), "two resumed");
  EXPECT_EQ(agreed(Client::create({.ca = pki.authority.file(), .alpn = {"one"}}).value(), {"two"}), "one");
}

REAL_TEST(TlsResumption, ASessionResumesManyTimesButOnlyForItsOwnName) {
  const Pki pki;
  const Client client = pki.client_as(pki.billing);
  const Server server = pki.mutual_server();
  const mt::Endpoint address = abstract_address();
  for (const bool resumes : {false, true, true}) {
    TlsPair pair(client, server, "localhost", address);
    exchange_a_line(pair);
    EXPECT_EQ(pair.near.tls()->resumed, resumes);
    EXPECT_EQ(pair.far.tls()->resumed, resumes);
    EXPECT_EQ(pair.far.tls()->common_name, "billing");
    EXPECT_EQ(pair.near.tls()->common_name, "localhost");
    cut(pair.far);
  }
  EXPECT_TLS_FAILS(TlsPair(client, server, "other.test", address).connected, mt::tls::Code::wrong_name);
  EXPECT_FALSE(TlsPair(client, pki.mutual_server(), "localhost", address).near.tls()->resumed);
}

REAL_TEST(TlsResumption, ATicketDoesNotOutliveTheClientsCertificate) {
  const Pki pki;
  const Server server = pki.mutual_server();
  const mt::Endpoint address = abstract_address();
  std::time_t expiry = 0;
  Client client;
  for (bool was_in_time = false; !was_in_time;) {  // On a busy machine, the first may be too late.
    client = pki.client_as(pki.authority.issue({.valid_until = 1s}));
    expiry = std::time(nullptr) + 1;
    TlsPair first(client, server, "localhost", address);
    was_in_time = first.accepted.has_value();
    if (was_in_time) exchange_a_line(first);
  }
  ASSERT_TRUE(eventually([&] { return std::time(nullptr) > expiry; }));
  EXPECT_TLS_FAILS(TlsPair(client, server, "localhost", address).accepted, mt::tls::Code::expired);
}

TEST(TlsResumption, ATicketKeyOpensForTwoPeriodsAndIsThenGone) {
  using mt::detail::TicketKeys;
  const auto began = TicketKeys::Clock::now();
  TicketKeys keys(began);
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> cipher(EVP_CIPHER_CTX_new(),
                                                                               EVP_CIPHER_CTX_free);
  const std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> hmac(EVP_MAC_fetch(nullptr, "HMAC", nullptr),
                                                               EVP_MAC_free);
  const std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)> mac(EVP_MAC_CTX_new(hmac.get()),
                                                                      EVP_MAC_CTX_free);
  std::array<unsigned char, 16> iv{};
  std::array<unsigned char, 16> name{};
  std::array<unsigned char, 16> next_name{};
  const auto work = [&](std::array<unsigned char, 16>& key_name) {
    return TicketKeys::Work{*EVP_aes_256_cbc(), key_name.data(), iv.data(), *cipher, *mac};
  };
  EXPECT_EQ(keys.start_opening(work(name)), 0);  // No key is all zeros.
  ASSERT_EQ(keys.start_sealing(work(name)), 1);
  EXPECT_EQ(TicketKeys(began).start_opening(work(name)), 0);
  keys.advance_to(began + TicketKeys::period);
  ASSERT_EQ(keys.start_sealing(work(next_name)), 1);
  EXPECT_NE(next_name, name);
  EXPECT_EQ(keys.start_opening(work(name)), 1);
  keys.advance_to(began + 2 * TicketKeys::period);
  EXPECT_EQ(keys.start_opening(work(name)), 0);
  EXPECT_EQ(keys.start_opening(work(next_name)), 1);
}

TEST(TlsResumption, AClientKeepsTheSessionsOfItsLatestServersOnly) {
  mt::detail::SessionCache cache;
  const mt::detail::Owned<SSL_SESSION> session(SSL_SESSION_new());
  for (std::size_t server = 0; server < mt::detail::SessionCache::capacity; ++server)
    cache.keep(std::to_string(server), *session);
  cache.keep("0", *session);
  cache.keep("one more", *session);
  EXPECT_NE(cache.find("0"), nullptr);
  EXPECT_EQ(cache.find("1"), nullptr);
  EXPECT_NE(cache.find("2"), nullptr);
}

}  // namespace
