// Other people's clients against our server.

#include "operations/browser.h"
#include "secured.h"

namespace servers {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::Not;
using testing::StartsWith;

struct Curl : testing::Test {
  void SetUp() override { need_program("curl"); }
};
struct OpenSslClient : testing::Test {
  void SetUp() override { need_program("openssl"); }
};
struct Chromium : OpenSslClient {
  void SetUp() override {
    OpenSslClient::SetUp();
    need_program("chromium");
  }
};

std::string curl(const Secured& server, Command flags) {
  flags.insert(flags.begin(), {"curl", "--disable", "--silent", "--show-error", "--noproxy", "*", "--cacert",
                               server.authority.file()});
  return run_peer(std::move(flags));
}

/// It makes one request, and reads until the server closes.
std::string s_client(const Secured& server, Command flags) {
  server.folder.write("request", "GET /pid HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
  flags.insert(flags.begin(), {"openssl", "s_client", "-ign_eof", "-verify_return_error", "-CAfile",
                               server.authority.file(), "-connect", server.address("http").to_string()});
  return run_peer(std::move(flags), server.folder / "request");
}

TEST_F(Curl, FetchesOverBothVersionsOnOneConnection) {
  mt::run([] {
    Secured server;
    server.start_probe();
    for (const char* version : {"1.2", "1.3"}) {
      EXPECT_EQ(curl(server, {"--http1.1", "--tls-max", version, "--write-out",
                              "%{http_version} %{size_download} %{num_connects};", "-o", "/dev/null", "-o",
                              "/dev/null", server.url("/big/0"), server.url("/big/1")}),
                "exit 0: 1.1 1000000 1;1.1 1000000 0;");
    }
    EXPECT_THAT(curl(server, {"--http1.0", server.url("/pid")}), ContainsRegex("^exit 0: [0-9]+;"));
  });
}

TEST_F(Curl, NeedsItsCertificateWhereOneIsRequired) {
  mt::run([] {
    Secured server;
    server.start_probe({"--tls.listeners.http.client-ca", server.authority.file()});
    for (const char* version : {"1.2", "1.3"}) {
      EXPECT_THAT(curl(server, {"--tls-max", version, "--cert", server.leaf.file(), "--key",
                                server.leaf.key_file(), server.url("/pid")}),
                  ContainsRegex("^exit 0: [0-9]+;"));
      EXPECT_THAT(curl(server, {"--tls-max", version, server.url("/pid")}),
                  ContainsRegex("^exit (35|55|56)"));
    }
  });
}

TEST_F(OpenSslClient, GetsOneTicketResumesWithItAndSeesACleanClose) {
  mt::run([] {
    Secured server;
    server.start_probe({"--mode=processes"});
    for (const auto& [flag, cipher] :
         {std::pair{"-tls1_3", "TLS_AES_128_GCM_SHA256"}, {"-tls1_2", "ECDHE-ECDSA-AES128-GCM-SHA256"}}) {
      const std::string first = s_client(
          server, {flag, "-msg", "-alpn", "spdy/3,http/1.1", "-sess_out", server.folder / "session"});
      EXPECT_THAT(first,
                  AllOf(StartsWith("exit 0"), HasSubstr("200 OK"), HasSubstr("ALPN protocol: http/1.1"),
                        ContainsRegex(fmt::format("New, TLSv1.., Cipher is {}", cipher)),
                        ContainsRegex("<<< [^\n]*close_notify"), HasSubstr("NewSessionTicket")));
      EXPECT_EQ(first.find("NewSessionTicket"), first.rfind("NewSessionTicket"));
      EXPECT_THAT(s_client(server, {flag, "-sess_in", server.folder / "session"}),
                  AllOf(HasSubstr("Reused, "), HasSubstr("200 OK")));
    }
  });
}

TEST_F(OpenSslClient, IsRefusedOldVersionsAndWeakCiphers) {
  mt::run([] {
    Secured server;
    server.leaf = server.authority.issue({.rsa_bits = 2048});
    server.start_probe();
    EXPECT_THAT(s_client(server, {"-tls1_2"}), HasSubstr("200 OK"));
    EXPECT_THAT(s_client(server, {"-tls1_1", "-cipher", "ALL:@SECLEVEL=0"}),
                HasSubstr("alert protocol version"));
    for (const char* cipher : {"ECDHE-RSA-AES128-SHA256", "AES128-GCM-SHA256"})
      EXPECT_THAT(s_client(server, {"-tls1_2", "-cipher", cipher}), HasSubstr("alert handshake failure"));
  });
}

#ifdef MT_HAVE_HTTP2
// RFC 9113, section 9.2. The test above refuses the versions and ciphers that it forbids.
TEST_F(OpenSslClient, GetsHttp2WithTheCipherAndCurveThatTls12MustHave) {
  mt::run([] {
    Secured server;
    server.leaf = server.authority.issue({.rsa_bits = 2048});
    server.start_probe();
    EXPECT_THAT(
        s_client(server, {"-tls1_2", "-alpn", "http/1.1,h2", "-cipher", "ECDHE-RSA-AES128-GCM-SHA256",
                          "-groups", "P-256", "-comp"}),
        AllOf(HasSubstr("ALPN protocol: h2"), HasSubstr("Compression: NONE"), Not(HasSubstr("200 OK"))));
    EXPECT_EQ(curl(server, {"--tls-max", "1.2", "--write-out", "%{http_version}", "-o", "/dev/null",
                            server.url("/pid")}),
              "exit 0: 2");
  });
}
#endif

TEST_F(OpenSslClient, MayBeAskedForAnotherKeyShareAndMaySendSmallRecords) {
  mt::run([] {
    Secured server;
    server.start_probe();
    EXPECT_THAT(s_client(server, {"-groups", "X448:P-256", "-maxfraglen", "512"}),
                AllOf(HasSubstr("200 OK"), Not(HasSubstr("X448"))));
  });
}

TEST_F(Chromium, LoadsAPageWithTheKeyThatItWasToldToExpect) {
  mt::run([] {
    Secured server;
    server.start_probe();
    const std::string pin = run_peer(
        {"sh", "-c", R"(openssl pkey -in "$0" -pubout -outform der | openssl sha256 -binary | base64)",
         server.leaf.key_file()});
    const std::string trust =
        "--ignore-certificate-errors-spki-list=" + pin.substr(std::string_view("exit 0: ").size(), 44);
    EXPECT_THAT(browse(server.folder, server.url("/pid"), {trust}),
                HasSubstr(fmt::format(">{};<", server.master())));
  });
}

TEST(TlsHost, APlugInGainsItByConfigAlone) {
  mt::run([] {
    Secured server;
    server.start(MT_HOST, {PROBE_PLUGIN, "--tls.certificate", server.leaf.file(), "--tls.key",
                           server.leaf.key_file()});
    EXPECT_EQ(SecureClient(server.address(), server.tls).ask("later"), "from the loop");
  });
}

}  // namespace
}  // namespace servers
