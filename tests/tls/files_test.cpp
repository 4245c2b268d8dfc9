#include <sys/stat.h>

#include "tls/support.h"

namespace {

std::string with_crlf(std::string_view text) {
  std::string changed;
  for (const char letter : text) changed += letter == '\n' ? std::string("\r\n") : std::string(1, letter);
  return changed;
}

REAL_TEST(TlsFiles, AChainCrlfAndTheKeyFirstAllWork) {
  const Pki pki;
  const Certificate middle = pki.authority.issue({.common_name = "Intermediate", .is_authority = true});
  const Certificate leaf = middle.issue();
  const std::string chain = leaf.pem() + middle.pem();
  const std::string key_first = leaf.write("key-first.pem", "A comment\n" + leaf.key_pem() + chain);
  const std::array<mt::tls::ServerOptions, 5> cases{{
      {leaf.write("chain.pem", chain), leaf.key_file()},
      {leaf.write("crlf.pem", with_crlf(chain)), leaf.write("crlf.key", with_crlf(leaf.key_pem()))},
      {key_first, key_first},
      {key_first},
      {leaf.write("key-last.pem", chain + leaf.key_pem())},
  }};
  for (const mt::tls::ServerOptions& options : cases) {
    const mt::Result<mt::tls::Server> server = mt::tls::Server::create(options);
    ASSERT_OK(server);
    EXPECT_OK(TlsPair(pki.client(), *server).connected) << options.certificate;
  }
  EXPECT_TLS_FAILS(TlsPair(pki.client(), Pki::server_as(leaf)).connected, mt::tls::Code::untrusted);
  EXPECT_OK(TlsPair(mt::tls::Client::create({.ca = middle.file()}).value(), Pki::server_as(leaf)).connected);
}

TEST(TlsFiles, ABadOneIsNamedWithItsFaultAndNeverQuoted) {
  const Certificate good = Certificate::self_signed();
  const Certificate weak = Certificate::self_signed({.rsa_bits = 1024});
  const std::string fifo = good.file() + ".fifo";
  ASSERT_EQ(::mkfifo(fifo.c_str(), 0600), 0);
  const std::array<std::pair<mt::tls::ServerOptions, const char*>, 14> cases{{
      {{good.file(), good.write("locked.pem", good.key_pem("swordfish"))},
       "locked.pem.*protected by a password"},
      {{good.file(), weak.key_file()}, "load the key .*not the key of the first certificate"},
      {{good.file() + ".missing"}, "load the certificate .*missing.*no such file"},
      {{good.file()}, "load the key .*holds no PEM private key"},
      {{good.key_file(), good.key_file()}, "holds no PEM certificate"},
      {{good.write("cut.pem", good.pem() + weak.pem().substr(0, 300)), good.key_file()},
       "cut.pem.*cut short"},
      {{good.file(), good.write("cut.key", good.key_pem().substr(0, 100))}, "cut.key.*cut short"},
      {{good.file(), good.key_file(), good.write("empty.pem", "")},
       "authorities .*empty.pem.*no PEM certificate"},
      {{weak.file(), weak.key_file()}, "key too small"},
      {{fifo}, "not a regular file"},
      {{good.file(), good.key_pem()}, "give the path of a PEM file"},
      {{"", good.key_file()}, "a key needs a certificate"},
      {{"/" + std::string(100, 'x') + "/its-name.pem"}, "its-name.pem"},
      {{}, "a server needs one"},
  }};
  for (const auto& [options, words] : cases) {
    const mt::Result<mt::tls::Server> server = mt::tls::Server::create(options);
    EXPECT_TLS_FAILS(server, mt::tls::Code::bad_file);
    EXPECT_THAT(outcome(server), testing::ContainsRegex(words));
    EXPECT_THAT(outcome(server), testing::Not(HasSubstr(good.key_pem().substr(28, 20))));
  }
}

TEST(TlsFiles, AClientsOptionsAreCheckedAsItIsMade) {
  using mt::tls::Client;
  const Certificate own = Certificate::self_signed();
  EXPECT_THAT(
      outcome(Client::create({.certificate = own.write("locked.pem", own.pem() + own.key_pem("swordfish"))})),
      HasSubstr("protected by a password"));
  EXPECT_THAT(outcome(Client::create({.ca = own.file(), .insecure_skip_verify = true})),
              HasSubstr("set only one"));
  EXPECT_THAT(outcome(Client::create({.server_name = "db:5432"})), HasSubstr("with no port"));
  EXPECT_THAT(outcome(Client::create({.alpn = {""}})), HasSubstr("1 to 255 bytes"));
}

}  // namespace
