// The TLS keys, and reloading the files that they name.

#include "tls/frame/tls_harness.h"

namespace {

std::string name_served_by(const mt::App& app, const mt::TlsConnector& tls) {
  TlsClient client(app.address(), tls);
  EXPECT_EQ(client.ask("hello"), "hello");
  return client.stream.tls()->common_name;
}

/// As a Kubernetes secret is updated.
void point_link(const std::string& link, const Certificate& at) {
  std::filesystem::create_directory_symlink(std::filesystem::path(at.file()).parent_path(), link + ".new");
  std::filesystem::rename(link + ".new", link);
}

std::string failure_to_start(const Flags& flags) {
  TestApp app(flags);
  (void)app.backend("db", {.framing = mt::framing::line()}, {.addresses = {"unix:@nowhere"}});
  (void)app.backend(
      "dns", {.read_id = [](std::string_view) { return 1; }, .write_id = [](mt::Buffer&, std::uint64_t) {}},
      {.addresses = {"unix:@nowhere"}});
  return thrown_by([&] { app.launch(echo_request); });
}

REAL_TEST(TlsReload, APairThatALinkSwapsServesNewHandshakesOnly) {
  const Pki pki;
  const Certificate renewed = pki.authority.issue({.common_name = "renewed"});
  const Folder folder;
  point_link(folder.path("live"), pki.leaf);
  TestApp app(
      {"--tls.certificate", folder.path("live/certificate.pem"), "--tls.key", folder.path("live/key.pem")});
  app.launch(echo_request);
  const mt::tls::Client tls = pki.client();
  TlsClient old(app.address(), tls);
  EXPECT_EQ(old.ask("hello"), "hello");
  app.reload();
  EXPECT_TRUE(TlsClient(app.address(), tls).stream.tls()->resumed);
  point_link(folder.path("live"), renewed);
  EXPECT_EQ(name_served_by(app, pki.client()), "localhost");
  app.reload();
  EXPECT_EQ(name_served_by(app, tls), "renewed");
  EXPECT_EQ(old.ask("still here"), "still here");
}

REAL_TEST(TlsReload, ACertificateWithoutItsKeyLeavesTheOldPairServing) {
  const Pki pki;
  const Certificate renewed = pki.authority.issue({.common_name = "renewed"});
  TestApp app(tls_flags(pki.leaf));
  app.launch(echo_request);
  (void)pki.leaf.write("certificate.pem", renewed.pem());
  EXPECT_THAT(thrown_by([&] { app.reload(); }), HasSubstr("it is not the key of the first certificate"));
  EXPECT_EQ(name_served_by(app, pki.client()), "localhost");
  (void)pki.leaf.write("key.pem", renewed.key_pem());
  app.reload();
  EXPECT_EQ(name_served_by(app, pki.client()), "renewed");
}

REAL_TEST(TlsReload, AChangedClientCaEndsTheOldSessions) {
  const Pki pki;
  const Folder folder;
  folder.write("clients.pem", pki.authority.pem());
  TestApp app(tls_flags(pki.leaf, {"--tls.client-ca", folder.path("clients.pem")}));
  app.launch(echo_request);
  const mt::tls::Client tls = pki.client_as(pki.billing);
  EXPECT_EQ(name_served_by(app, tls), "localhost");
  folder.write("clients.pem", Certificate::authority().pem());
  app.reload();
  EXPECT_TLS_FAILS(call_over(tls, app.address()), mt::tls::Code::certificate_rejected);
}

REAL_TEST(TlsConfig, MistakesAreNamedAtTheStart) {
  const Pki pki;
  EXPECT_EQ(failure_to_start({"--tls.key", pki.leaf.key_file()}), "tls.key needs tls.certificate");
  EXPECT_EQ(failure_to_start({"--tls.client-ca", pki.authority.file()}),
            "tls.client_ca needs tls.certificate");
  EXPECT_THAT(failure_to_start({"--tls.certificate=missing.pem"}),
              ContainsRegex("^.tls. load the certificate missing.pem.*no such file"));
  EXPECT_THAT(failure_to_start({"--backends.db.tls.ca=missing.pem"}),
              StartsWith("[backends.db.tls] load the authorities"));
  EXPECT_THAT(failure_to_start({"--backends.dns.tls.ca", pki.authority.file()}),
              HasSubstr("TLS needs a stream"));
  EXPECT_THAT(failure_to_start({"--tls.certificate", pki.leaf.file(), "--tls.key=" + pki.leaf.key_pem()}),
              testing::AllOf(HasSubstr("not its text"), Not(HasSubstr("PRIVATE"))));
}

REAL_TEST(TlsConfig, AnExpiredCertificateServesWithAWarning) {
  const Pki pki;
  const Certificate expired = pki.authority.issue({.valid_until = -1h});
  TestApp app(tls_flags(expired));
  app.launch(echo_request);
  EXPECT_TRUE(app.logs("tls.certificate has expired"));
  EXPECT_TLS_FAILS(call_over(pki.client(), app.address()), mt::tls::Code::expired);
}

/// Serves what its backend answers.
std::string answer_through(Flags flags, const mt::Endpoint& server, const mt::TlsConnector& in_code = {}) {
  TestApp app(std::move(flags));
  const auto backend = app.backend("db", {.framing = mt::framing::line()},
                                   {.addresses = {server.to_string()}, .tls = in_code});
  app.launch([=](mt::Request& request) {
    const mt::Result<mt::Buffer> reply = backend->call(request.bytes());
    return reply ? std::string(reply->view()) : outcome(reply) + '\n';
  });
  return Client(app).ask("hello");
}

REAL_TEST(TlsConfig, AnyKeyOfABackendTurnsItOnUnlessItIsTurnedOffInSoManyWords) {
  const Pki pki;
  const TlsLineServer secure(pki.server());
  const LineServer plain;
  const std::string ca = "--backends.db.tls.ca=" + pki.authority.file();
  EXPECT_EQ(answer_through({ca}, secure.address()), "hello");
  EXPECT_EQ(answer_through({"--backends.db.tls.insecure-skip-verify"}, secure.address()), "hello");
  EXPECT_THAT(answer_through({ca, "--backends.db.tls.server-name=other.test"}, secure.address()),
              HasSubstr("for another name"));
  EXPECT_EQ(answer_through({ca, "--backends.db.tls.enabled=false"}, plain.address()), "hello");
  EXPECT_EQ(answer_through({}, secure.address(), pki.client()), "hello");
  EXPECT_EQ(answer_through({"--backends.db.tls.enabled=false"}, plain.address(), pki.client()), "hello");
}

REAL_TEST(TlsReload, ABackendTakesItsNewCertificate) {
  const Pki pki;
  const TlsLineServer server(pki.mutual_server(), [](mt::Stream& stream, std::string_view /*line*/) {
    (void)stream.write_all(stream.tls()->common_name + '\n');
  });
  const Folder folder;
  folder.write("own.pem", pki.billing.pem() + pki.billing.key_pem());
  TestApp app({"--backends.db.tls.ca", pki.authority.file(), "--backends.db.tls.certificate",
               folder.path("own.pem")});
  const auto backend =
      app.backend("db", {.framing = mt::framing::line()}, {.addresses = {server.address().to_string()}});
  app.launch([=](mt::Request& request) { return backend->call(request.bytes()); });
  Client client(app);
  EXPECT_EQ(client.ask("who"), "billing");
  folder.write("own.pem", pki.leaf.pem());
  EXPECT_THAT(thrown_by([&] { app.reload(); }), HasSubstr("no PEM private key"));
  EXPECT_EQ(client.ask("who"), "billing");
  folder.write("own.pem", pki.leaf.pem() + pki.leaf.key_pem());
  app.reload();
  EXPECT_EQ(client.ask("who"), "localhost");
}

REAL_TEST(TlsConfig, AProgramsOwnSettingKeepsItsFlagAgainstANewerKey) {
  const Pki pki;
  TestApp app({"--tls.key=its own", "--tls.certificate=its too", "--limits.memory=7",
               "--frame.tls.certificate", pki.leaf.file(), "--frame.tls.key", pki.leaf.key_file()});
  const auto before = app.setting<std::string>("tls.key", "");
  const auto memory = app.setting<std::int64_t>("limits.memory", 0);
  app.serve_tcp(mt::framing::line(), echo_request);
  const auto after = app.setting<std::string>("tls.certificate", "");
  EXPECT_THAT(thrown_by([&] { (void)app.setting<std::string>("tls.key", ""); }), HasSubstr("is taken"));
  EXPECT_THAT(thrown_by([&] { (void)app.setting<std::string>("limits.frame", ""); }), HasSubstr("is taken"));
  app.launch();
  EXPECT_EQ(before.get(), "its own");
  EXPECT_EQ(after.get(), "its too");
  EXPECT_EQ(memory.get(), 7);
  EXPECT_EQ(name_served_by(app, pki.client()), "localhost");
}

REAL_TEST(TlsConfig, AKeyOfABackendTurnsItOnEvenWithItsDefaultValue) {
  const TlsLineServer secure(Pki::server_as(Certificate::self_signed()));
  const LineServer plain;
  const Folder folder;
  const auto answer_with = [&](std::string_view keys, const mt::Endpoint& server) {
    folder.write("app.toml", fmt::format("[backends.db.tls]\n{}\n", keys));
    return answer_through({"--config", folder.path("app.toml")}, server);
  };
  EXPECT_THAT(answer_with("insecure_skip_verify = false", secure.address()), HasSubstr("certificate"));
  EXPECT_THAT(answer_with("ca = ''", secure.address()), HasSubstr("certificate"));
  EXPECT_THAT(answer_through({"--backends.db.tls.insecure-skip-verify=false"}, secure.address()),
              HasSubstr("certificate"));
  // As --check-config prints a plain backend.
  EXPECT_EQ(answer_with("enabled = false\nca = ''\ninsecure_skip_verify = false", plain.address()), "hello");
}

REAL_TEST(TlsConfig, AProgramsDefaultForAKeyOfABackendTurnsItOn) {
  const Pki pki;
  const TlsLineServer server(pki.server());
  TestApp app;
  const auto backend =
      app.backend("db", {.framing = mt::framing::line()}, {.addresses = {server.address().to_string()}});
  app.set_default("backends.db.tls.ca", pki.authority.file());
  app.launch([=](mt::Request& request) { return backend->call(request.bytes()); });
  EXPECT_EQ(Client(app).ask("hello"), "hello");
}

REAL_TEST(TlsReload, ItAddsProtectionWithAWarningAndTakesNoneAway) {
  const Pki pki;
  const Folder folder;
  const LineServer db;
  folder.write("app.toml", "");
  TestApp app({"--config", folder.path("app.toml")});
  (void)app.backend("db", {.framing = mt::framing::line()}, {.addresses = {db.address().to_string()}});
  app.serve_udp(echo_request);
  app.launch(echo_request);
  const auto reload_with = [&](const std::string& text) {
    folder.write("app.toml", text);
    app.reload();
  };
  const std::string pair =
      fmt::format("tls.certificate = '{}'\ntls.key = '{}'\n", pki.leaf.file(), pki.leaf.key_file());
  const std::string clients = fmt::format("tls.client_ca = '{}'\n", pki.authority.file());
  const std::string backend = fmt::format("backends.db.tls.ca = '{}'\n", pki.authority.file());
  reload_with(pair);
  EXPECT_TRUE(app.logs("tls.certificate is for new connections only: the open connections and the datagram"));
  reload_with(pair + clients + backend);
  EXPECT_TRUE(app.logs("tls.client_ca is for new connections only"));

  EXPECT_THAT(thrown_by([&] { reload_with(backend); }),
              HasSubstr("cannot turn off tls.certificate: that takes an upgrade (SIGUSR2) or a restart"));
  EXPECT_THAT(thrown_by([&] { reload_with(pair + backend); }), HasSubstr("cannot turn off tls.client_ca"));
  EXPECT_THAT(thrown_by([&] { reload_with(pair + clients); }),
              HasSubstr("cannot turn off backends.db.tls.enabled"));
  EXPECT_TLS_FAILS(call_over(pki.client(), app.address()), mt::tls::Code::certificate_required);
}

}  // namespace
