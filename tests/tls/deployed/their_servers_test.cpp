// Our client against other people's servers.

#include <micro_thread/client/backend.h>

#include "secured.h"

namespace servers {
namespace {

/// For each version of TLS, as nginx writes it.
struct TheirServer : testing::TestWithParam<std::string> {
  /// Returns once it takes connections.
  void launch(Command command) {
    command[0] = find_program(command[0]).value();
    process.emplace(std::move(command));
    if (!eventually([&] { return !process->running() || mt::connect(port.address(), patience); }) ||
        !process->running())
      throw std::runtime_error("the server did not start: " + process->output());
  }

  [[nodiscard]] mt::tls::Client client_as(const Certificate& own) const {
    return mt::tls::Client::create({.ca = authority.file(),
                                    .certificate = own.file(),
                                    .key = own.key_file(),
                                    .alpn = {"http/1.1"}})
        .value();
  }

  Certificate authority = Certificate::authority();
  Certificate leaf = authority.issue();
  Certificate billing = authority.issue({.common_name = "billing"});
  Folder folder;
  ReservedPort port;
  std::optional<ChildProcess> process;
};

INSTANTIATE_TEST_SUITE_P(Version, TheirServer, testing::Values("TLSv1.2", "TLSv1.3"),
                         [](const auto& version) { return version.param == "TLSv1.2" ? "tls12" : "tls13"; });

TEST_P(TheirServer, NginxSeesOurNameCertificateAndResumedSession) {
  need_program("nginx");
  if (IsSkipped() || HasFailure()) return;
  folder.write("nginx.conf",
               fmt::format(R"(
    daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
    http {{
      access_log off;
      client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
      server {{
        listen {} ssl;
        ssl_protocols {}; ssl_certificate {}; ssl_certificate_key {}; ssl_client_certificate {}; ssl_verify_client on;
        location / {{ return 200 "$ssl_protocol [$ssl_server_name] $ssl_alpn_protocol $ssl_client_s_dn $ssl_session_reused $connection_requests|"; }}
      }}
    }})",
                           port.address(), GetParam(), leaf.file(), leaf.key_file(), authority.file()));
  mt::run([&] {
    launch({"nginx", "-p", folder / "", "-e", "stderr", "-c", "nginx.conf"});
    const mt::tls::Client tls = client_as(billing);
    const auto get = [&](const mt::TcpOptions& options) {
      const mt::Buffer reply = mt::tcp_sendrcv(port.address(), "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n",
                                               mt::framing::delimiter("|"), patience, options)
                                   .value();
      return std::string(reply.view().substr(reply.view().rfind('\n') + 1));
    };
    const std::string by_name = GetParam() + " [localhost] http/1.1 CN=billing,O=Tests ";
    EXPECT_EQ(get({.tls = &tls, .host = "localhost"}), by_name + ". 1|");
    EXPECT_EQ(get({.tls = &tls, .host = "localhost"}), by_name + ". 2|");
    EXPECT_EQ(get({.pooled = false, .tls = &tls, .host = "localhost"}), by_name + "r 1|");
    EXPECT_EQ(get({.tls = &tls}), GetParam() + " [] http/1.1 CN=billing,O=Tests . 1|");
  });
}

TEST_P(TheirServer, OpenSslServesABackendAndItsRefusalsAreNamed) {
  need_program("openssl");
  if (IsSkipped() || HasFailure()) return;
  mt::run([&] {
    launch({"openssl", "s_server", "-rev", GetParam() == "TLSv1.2" ? "-tls1_2" : "-tls1_3", "-accept",
            port.address().to_string(), "-cert", leaf.file(), "-key", leaf.key_file(), "-CAfile",
            authority.file(), "-Verify", "1", "-verify_return_error"});
    const auto fault_of = [&](const mt::tls::Client& tls) {
      return mt::tcp_sendrcv(port.address(), "hello\n", mt::framing::line(), patience, {.tls = &tls})
          .error()
          .code();
    };
    EXPECT_EQ(fault_of(mt::tls::Client::create({authority.file()}).value()),
              mt::tls::Code::certificate_required);
    EXPECT_EQ(fault_of(client_as(Certificate::authority().issue())), mt::tls::Code::certificate_rejected);
    const mt::Backend backend(
        {.framing = mt::framing::line()},
        {.addresses = {port.address().to_string()}, .connect_timeout = patience, .tls = client_as(billing)});
    EXPECT_EQ(backend.call("stressed\n", patience).value(), "desserts\n");
    EXPECT_EQ(backend.call("live\n", patience).value(), "evil\n");
  });
}

}  // namespace
}  // namespace servers
