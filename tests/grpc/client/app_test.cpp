// A client in an App, and TLS.

#include "notes.h"
#include "servers/folder.h"

#ifdef MT_HAVE_TLS
#include <micro_thread/tls/client.h>
#include <micro_thread/tls/server.h>

#include "tls/certificates.h"
#endif

namespace {

struct Relay : probe::ProbeService {
  explicit Relay(const mt::PerWorker<ProbeClient>& its_notes) : notes(its_notes) {}
  mt::Result<Note> Safe(const Note& request) const override { return notes->Safe(request); }

  mt::PerWorker<ProbeClient> notes;
};

void serve_relay(mt::App& app) {
  const auto add_mark = [](grpc::ClientCall& call, auto next) {
    call.options.metadata.emplace_back("mark", "intercepted");
    return next();
  };
  app.serve_grpc(Relay(app.client<ProbeClient>("notes", {.interceptors = {add_mark}})));
}

/// What the program prints, with its exit code first.
std::string check_relay(const std::string& key, const std::string& value) {
  mt::App app(
      {"--check-config", "--backends.notes.addresses", "127.0.0.1:1", "--backends.notes." + key, value});
  serve_relay(app);
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const int code = app.run();
  return fmt::format("{} {}{}", code, testing::internal::GetCapturedStdout(),
                     testing::internal::GetCapturedStderr());
}

}  // namespace

MT_TEST(App, AHandlersDeadlineAndCancelPassOnToItsCalls, .runs = 3) {
  const Peer peer(Peer::ignore);
  const mt::test::Server relay(serve_relay, {"--backends.notes.addresses", peer.address()});
  const ProbeClient client = client_of(relay.address());
  auto caller = start([&] { (void)client.Safe({}, 700ms); });
  mt::sleep(100ms).value();
  EXPECT_EQ(peer.calls.at(0).header("grpc-timeout"), "700000u");
  caller.cancel();
  settle();
  EXPECT_EQ(peer.calls[0].reset_with, NGHTTP2_CANCEL);
}

MT_TEST(App, AReloadChangesItsClientAndKeepsTheInterceptors, .runs = 1) {
  const mt::test::Server notes(serve_notes);
  const servers::Folder folder;
  const auto configure = [&](const std::string& keys) {
    folder.write("app.toml", fmt::format("[backends.notes]\naddresses = ['{}']\n{}", notes.address(), keys));
  };
  configure("");
  const mt::test::Server relay(serve_relay, {"--config", folder / "app.toml"});
  const ProbeClient client = client_of(relay.address());
  EXPECT_EQ(summary(client.Safe(note("tenant"))), "none");
  configure("metadata = ['Tenant: a']");
  relay.app().reload();
  EXPECT_EQ(summary(client.Safe(note("tenant"))), "a");
  EXPECT_EQ(summary(client.Safe(note("mark"))), "intercepted");
  configure("metadata = ['grpc-status: 0']");
  EXPECT_THROW(relay.app().reload(), std::runtime_error);
  EXPECT_EQ(summary(client.Safe(note("tenant"))), "a");
}

TEST(App, CheckConfigShowsTheSectionWithoutItsSecrets) {
  const std::string output = check_relay("metadata", "authorization: secret");
  EXPECT_THAT(output, testing::AllOf(testing::StartsWith("0 "), Not(HasSubstr("secret"))));
  for (const char* line : {R"(notes.metadata = ["authorization: ***"])", R"(notes.max_receive = "4MiB")"})
    EXPECT_THAT(output, HasSubstr(line));
  EXPECT_THAT(check_relay("metadata", "Bearer secret: x"),
              testing::AllOf(testing::StartsWith("2 "), Not(HasSubstr("secret"))));
  EXPECT_THAT(check_relay("keepalive", "0"), HasSubstr("must be positive"));
}

#ifdef MT_HAVE_TLS
namespace {

struct Trust {
  [[nodiscard]] ProbeClient client(const mt::Endpoint& address, mt::tls::ClientOptions tls = {}) const {
    if (tls.ca.empty()) tls.ca = root.file();
    tls.server_name = "localhost";
    return client_of(address, {.backend = {.tls = mt::tls::Client::create(tls).value()}});
  }
  [[nodiscard]] mt::test::Server server(std::vector<std::string> flags = {}) const {
    flags.insert(flags.end(), {"--tls.certificate", own.file(), "--tls.key", own.key_file()});
    return mt::test::Server(serve_notes, std::move(flags));
  }

  Certificate root = Certificate::authority();
  Certificate own = root.issue();
};

}  // namespace

MT_TEST(Tls, OffersH2AndVerifiesTheServer, .runs = 1) {
  const Trust trust;
  const mt::test::Server server = trust.server();
  EXPECT_EQ(summary(trust.client(server.address()).Safe(note("tls"))), "h2 ");
  const Certificate stranger = Certificate::authority();
  const auto reply = trust.client(server.address(), {.ca = stranger.file()}).Safe({});
  ASSERT_TRUE(fails_with(reply, Code::unavailable));
  EXPECT_EQ(reply.error().code(), mt::tls::Code::untrusted);
}

MT_TEST(Tls, ShowsOurCertificateOrSaysThatOneIsWanted, .runs = 1) {
  const Trust trust;
  const Certificate ann = trust.root.issue({.common_name = "ann"});
  const mt::test::Server server = trust.server({"--tls.client-ca", trust.root.file()});
  const ProbeClient known =
      trust.client(server.address(), {.certificate = ann.file(), .key = ann.key_file()});
  EXPECT_EQ(summary(known.Safe(note("tls"))), "h2 ann");
  const auto reply = trust.client(server.address()).Unary({});
  ASSERT_TRUE(fails_with(reply, Code::unavailable));
  EXPECT_EQ(reply.error().code(), mt::tls::Code::certificate_required) << outcome(reply);
  EXPECT_FALSE(reply.error().may_have_been_sent());
}

MT_TEST(Tls, OnOnlyOneSideGivesAnErrorThatSaysSo, .runs = 1) {
  const Trust trust;
  const mt::test::Server secure = trust.server();
  const mt::test::Server plain(serve_notes);
  for (const auto& reply : {client_of(secure.address()).Unary({}), trust.client(plain.address()).Unary({})}) {
    EXPECT_FAILS(reply, Code::unavailable);
    EXPECT_THAT(outcome(reply), HasSubstr("TLS"));
  }
}

MT_TEST(Tls, NewSettingsTakeNewConnections, .runs = 1) {
  const Trust trust;
  const mt::tls::Server tls =
      mt::tls::Server::create({.certificate = trust.own.file(), .key = trust.own.key_file(), .alpn = {"h2"}})
          .value();
  const Peer peer(Peer::echo, {.greet = [&](PeerConnection& connection, mt::Stream& stream) {
                    return connection.index == 0 || tls.handshake(stream);
                  }});
  ProbeClient client = peer.client();
  EXPECT_OK(client.Unary({}));
  const auto secure = mt::tls::Client::create({.ca = trust.root.file(), .server_name = "localhost"}).value();
  EXPECT_OK(client.configure({.backend = {.addresses = {peer.address()}, .tls = secure}}));
  EXPECT_OK(client.Unary({}));
  EXPECT_EQ(peer.calls.at(1).header(":scheme"), "https");
}
#endif
