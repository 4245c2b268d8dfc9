#include <curl/curl.h>

#include "hook/programs/slow_resolver.h"
#include "overlap.h"

namespace servers {
namespace {

/// Serves `file` over HTTP and HTTPS: in about a second from /paced/, and at a byte a second from /stuck/.
class Nginx {
 public:
  Nginx() {
    for (int number = 0; file.size() < 100'000; ++number) file += std::to_string(number);
    folder_.write("file", file);
    ChildProcess openssl({find_program("openssl").value(), "req", "-x509", "-newkey", "ed25519", "-nodes",
                          "-subj", "/CN=localhost", "-keyout", folder_ / "key.pem", "-out", certificate()});
    if (openssl.wait() != 0) throw std::runtime_error(openssl.output());
    folder_.write("nginx.conf", fmt::format(R"(daemon off; master_process off; pid nginx.pid; events {{}}
      http {{
        access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
        scgi_temp_path .; ssl_certificate certificate.pem; ssl_certificate_key key.pem; ssl_protocols TLSv1.3;
        server {{
          listen {}; listen {} ssl;
          location /paced/ {{ alias ./; limit_rate 70k; }}
          location /stuck/ {{ alias ./; limit_rate 1; }}
        }}
      }})",
                                            plain_.address(), secure_.address()));
    process_.emplace(
        Command{find_program("nginx").value(), "-e", "stderr", "-p", folder_ / "", "-c", "nginx.conf"});
    if (!eventually([&] { return mt::connect(secure_.address()).has_value(); }))
      throw std::runtime_error(process_->output());
  }

  [[nodiscard]] std::string url(bool secure, std::string_view path) const {
    return fmt::format("{}://localhost:{}/{}", secure ? "https" : "http",
                       (secure ? secure_ : plain_).address().port(), path);
  }
  [[nodiscard]] std::string certificate() const { return folder_ / "certificate.pem"; }

  std::string file;

 private:
  Folder folder_;
  ReservedPort plain_;
  ReservedPort secure_;
  std::optional<ChildProcess> process_;
};

std::pair<CURLcode, std::string> download(const Nginx& server, bool secure, std::string_view path) {
  const std::unique_ptr<CURL, void (*)(CURL*)> easy(curl_easy_init(), curl_easy_cleanup);
  std::string body;
  curl_easy_setopt(easy.get(), CURLOPT_URL, server.url(secure, path).c_str());
  curl_easy_setopt(easy.get(), CURLOPT_PROXY, "");
  curl_easy_setopt(easy.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy.get(), CURLOPT_IPRESOLVE, long{CURL_IPRESOLVE_V4});
  curl_easy_setopt(easy.get(), CURLOPT_CAINFO, server.certificate().c_str());
  curl_easy_setopt(easy.get(), CURLOPT_WRITEDATA, &body);
  curl_easy_setopt(
      easy.get(), CURLOPT_WRITEFUNCTION, +[](char* bytes, std::size_t, std::size_t size, void* to) {
        static_cast<std::string*>(to)->append(bytes, size);
        return size;
      });
  const CURLcode code = curl_easy_perform(easy.get());
  return {code, std::move(body)};
}

class Libcurl : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    for (const char* program : {"nginx", "openssl"}) need_program(program);
  }
};
INSTANTIATE_TEST_SUITE_P(Scheme, Libcurl, testing::Bool(),
                         [](const auto& secure) { return secure.param ? "https" : "http"; });

TEST_P(Libcurl, FiftyDownloadsOverlapAndADeadlineCutsOneShort) {
  mt::run([] {
    const Nginx server;
    const auto get = [&](std::size_t) {
      const auto [code, body] = download(server, GetParam(), "paced/file");
      EXPECT_EQ(code, CURLE_OK);
      EXPECT_TRUE(body == server.file);
    };
    EXPECT_EQ(most_at_once(50, get), 50);
    EXPECT_NE(cut_short([&] { return download(server, GetParam(), "stuck/file"); }).first, CURLE_OK);
  });
}

// libcurl joins its resolver's thread. The lookup ends only once the neighbour has run, long after the
// timeout.
TEST(LibcurlLookup, NeighboursRunWhileItGivesUpOnASlowOne) {
  mt::run([] {
    const mt::HookScope hooks;
    const ReservedPort closed;
    holds_lookups = true;
    bool neighbour_has_run = false;
    const auto neighbour = [&] {
      EXPECT_TRUE(eventually([] { return held_lookups != 0; }));
      mt::sleep(500ms).value();
      neighbour_has_run = true;
      holds_lookups = false;
    };
    mt::exec_all_task(neighbour, [&] {
      const std::unique_ptr<CURL, void (*)(CURL*)> easy(curl_easy_init(), curl_easy_cleanup);
      curl_easy_setopt(easy.get(), CURLOPT_URL,
                       fmt::format("http://held.test:{}/", closed.address().port()).c_str());
      curl_easy_setopt(easy.get(), CURLOPT_PROXY, "");
      curl_easy_setopt(easy.get(), CURLOPT_NOSIGNAL, 1L);
      curl_easy_setopt(easy.get(), CURLOPT_TIMEOUT_MS, 200L);
      EXPECT_NE(curl_easy_perform(easy.get()), CURLE_OK);
      EXPECT_TRUE(neighbour_has_run);
    });
  });
}

}  // namespace
}  // namespace servers
