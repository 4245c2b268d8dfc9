// The HTTP client against a real nginx, also through a real proxy.

#include <gmock/gmock.h>
#include <micro_thread/http/client.h>
#include <micro_thread/micro_thread.h>
#include <micro_thread/tls/client.h>

#include <ranges>

#include "eventually.h"
#include "folder.h"
#include "server_process.h"
#include "tls/certificates.h"

namespace servers::nginx {

using testing::HasSubstr;

std::string summary(const mt::Result<mt::http::Response>& response) {
  return response ? fmt::format("{} {}", response->status, response->body) : response.error().message();
}

void wait_for(const ReservedPort& port, const ChildProcess& process) {
  if (!eventually([&] { return mt::connect(port.address()).has_value(); }))
    throw std::runtime_error(process.output());
}

enum class Security : std::uint8_t { plain, tls_1_2, tls_1_3, mutual };

/// How it listens.
struct Kind {
  Security security;
  bool has_http2 = false;
};

class Nginx {
 public:
  explicit Nginx(Kind kind) : kind_(kind) {
    const Security security = kind.security;
    const Certificate own = root_.issue();
    folder_.write(
        "nginx.conf",
        fmt::format(R"(daemon off; master_process off; pid nginx.pid; events {{}}
      http {{
        access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
        scgi_temp_path .; ssl_certificate {}; ssl_certificate_key {}; ssl_protocols {};
        ssl_client_certificate {}; ssl_verify_client {}; keepalive_requests 20;
        server {{
          listen {} {} {};
          location /files/ {{ alias ./; dav_methods PUT DELETE; client_max_body_size 4m; gzip on; gzip_types *; }}
          location /who {{ return 200 "$ssl_client_s_dn"; }}
          location /connection {{ return 200 "$connection"; }}
          location /protocol {{ return 200 "$server_protocol"; }}
          location /echo {{ return 200 "$request_uri"; }}
          location /old {{ return 301 /echo?moved; }}
        }}
      }})",
                    own.file(), own.key_file(), security == Security::tls_1_2 ? "TLSv1.2" : "TLSv1.3",
                    root_.file(), security == Security::mutual ? "on" : "off", port_.address(),
                    security == Security::plain ? "" : "ssl", kind.has_http2 ? "http2" : ""));
    process_.emplace(
        Command{find_program("nginx").value(), "-e", "stderr", "-p", folder_ / "", "-c", "nginx.conf"});
    wait_for(port_, *process_);
  }

  [[nodiscard]] mt::http::ClientOptions options() const {
    if (kind_.security == Security::plain) {
      return {.url = fmt::format("http://localhost:{}", port_.address().port()),
              .http2 = kind_.has_http2 ? mt::http::Http2::prior_knowledge : mt::http::Http2::when_offered};
    }
    const Certificate own = root_.issue({.common_name = "billing"});
    const mt::tls::ClientOptions tls{.ca = root_.file(), .certificate = own.file(), .key = own.key_file()};
    return {.url = fmt::format("https://localhost:{}", port_.address().port()),
            .backend = {.tls = mt::tls::Client::create(tls).value()}};
  }

 private:
  Kind kind_;
  Certificate root_ = Certificate::authority();
  Folder folder_;
  ReservedPort port_;
  std::optional<ChildProcess> process_;
};

class AgainstNginx : public testing::TestWithParam<Kind> {
 protected:
  void SetUp() override { need_program("nginx"); }
};

class ThroughTinyproxy : public AgainstNginx {
 protected:
  void SetUp() override {
    AgainstNginx::SetUp();
    need_program("tinyproxy");
  }
};

void store_and_fetch(const mt::http::Client& client) {
  std::string text;
  for (int line = 0; line < 100'000; ++line) text += fmt::format("line {}\n", line);
  EXPECT_EQ(summary(client.send({.method = "PUT", .url = "/files/a", .body = text})), "201 ");
  const auto stream = [&](mt::http::BodyWriter write) { return write(text); };
  EXPECT_EQ(summary(client.send({.method = "PUT", .url = "/files/b", .stream = stream})), "201 ");
  EXPECT_EQ(client.send({.method = "HEAD", .url = "/files/b"}).value().header("content-length"),
            std::to_string(text.size()));
  const mt::http::Response whole = client.get("/files/a").value();
  EXPECT_TRUE(whole.body == text);
  EXPECT_THAT(std::string(whole.header("etag").value()), testing::StartsWith("W/"));  // As it was compressed.
  EXPECT_EQ(summary(client.send({.url = "/files/b", .headers = {{"Range", "bytes=7-12"}}})), "206 line 1");
  EXPECT_EQ(summary(client.send({.url = "/files/a", .headers = {{"If-None-Match", "*"}}})), "304 ");
  EXPECT_EQ(summary(client.send({.method = "DELETE", .url = "/files/a"})), "204 ");
  EXPECT_EQ(client.get("/files/a").value().status, 404);
}

TEST_P(AgainstNginx, StoresAndFetchesFiles) {
  mt::run([] {
    const Nginx server(GetParam());
    const mt::http::Client client(server.options());
    const std::string connection = summary(client.get("/connection"));
    EXPECT_EQ(summary(client.get("/protocol")), GetParam().has_http2 ? "200 HTTP/2.0" : "200 HTTP/1.1");
    store_and_fetch(client);
    EXPECT_EQ(summary(client.get("/old")), "200 /echo?moved");
    EXPECT_EQ(summary(client.get("/who")),
              GetParam().security == Security::mutual ? "200 CN=billing,O=Tests" : "200 ");
    EXPECT_EQ(summary(client.get("/connection")), connection);
  });
}

TEST_P(AgainstNginx, GetsThe413OfAnEndlessUpload) {
  mt::run([] {
    const Nginx server(GetParam());
    const auto endless = [piece = std::string(100'000, 'x')](mt::http::BodyWriter write) {
      while (true) {
        if (auto written = write(piece); !written) return written;
      }
    };
    const mt::http::Client client(server.options());
    EXPECT_THAT(summary(client.send({.method = "PUT", .url = "/files/a", .stream = endless})),
                HasSubstr("413 <html>"));
    EXPECT_THAT(summary(client.send(
                    {.method = "PUT", .url = "/files/a", .stream = endless, .stream_size = 1U << 30U})),
                HasSubstr("413 <html>"));
  });
}

TEST_P(AgainstNginx, ManyCallersOutlastItsConnections) {
  mt::run([] {
    const Nginx server(GetParam());
    const mt::http::Client client(server.options());
    mt::exec_all_task(std::array{1, 2, 3, 4}, [&](int own) {
      for (int n = 0; n < 50; ++n) {
        const std::string path = fmt::format("/echo/{}/{}", own, n);
        const auto stream = [](mt::http::BodyWriter write) { return write("body"); };
        EXPECT_EQ(summary(own == 1 ? client.send({.method = "POST", .url = path, .stream = stream})
                                   : client.post(path, "text/plain", "body")),
                  "200 " + path);
      }
    });
    EXPECT_LE(client.stats().connections_opened, 200 / 20 + 8);
  });
}

// Over HTTP/2, most of them cross a GOAWAY.
TEST_P(AgainstNginx, ACrowdGetsThroughConnectionsThatTakeFewRequests) {
  mt::run([] {
    const Nginx server(GetParam());
    mt::http::ClientOptions options = server.options();
    options.backend.max_in_flight = GetParam().has_http2 ? 120 : 4;
    options.backend.connect_timeout = std::chrono::seconds(30);
    const mt::http::Client client(options);
    mt::exec_all_task(std::views::iota(0, 100), [&](int own) {
      for (int n = 0; n < (GetParam().security == Security::plain ? 30 : 1); ++n) {
        const std::string path = fmt::format("/echo/{}/{}", own, n);
        ASSERT_EQ(summary(client.post(path, "text/plain", "body")), "200 " + path);
      }
    });
  });
}

TEST_P(ThroughTinyproxy, StoresAndFetchesFiles) {
  mt::run([] {
    const Nginx server(GetParam());
    const Folder folder;
    const ReservedPort port;
    folder.write("proxy.conf",
                 fmt::format("Listen 127.0.0.1\nPort {}\nBasicAuth me secret\n", port.address().port()));
    const ChildProcess proxy({find_program("tinyproxy").value(), "-d", "-c", folder / "proxy.conf"});
    wait_for(port, proxy);

    mt::http::ClientOptions options = server.options();
    options.proxy = fmt::format("http://{}", port.address());
    EXPECT_THAT(summary(mt::http::Client(options).get("/echo")), HasSubstr("407"));
    options.proxy = fmt::format("http://me:secret@{}", port.address());
    const mt::http::Client client(options);
    EXPECT_EQ(summary(client.get("/old")), "200 /echo?moved");
    EXPECT_EQ(summary(client.post("/echo", "text/plain", "body")), "200 /echo");
    if (GetParam().security != Security::plain)
      store_and_fetch(client);  // It cannot forward a chunked request.
  });
}

std::string name_of(const testing::TestParamInfo<Kind>& info) {
  const std::string security =
      std::array{"Plain", "Tls12", "Tls13", "MutualTls"}.at(static_cast<std::size_t>(info.param.security));
  return security + (info.param.has_http2 ? "Http2" : "");
}

void PrintTo(const Kind& kind, std::ostream* out) { *out << name_of({kind, 0}); }

INSTANTIATE_TEST_SUITE_P(HttpClient, AgainstNginx,
                         testing::Values(Kind{Security::plain}, Kind{Security::tls_1_2},
                                         Kind{Security::tls_1_3}, Kind{Security::mutual}),
                         name_of);
INSTANTIATE_TEST_SUITE_P(HttpClient, ThroughTinyproxy,
                         testing::Values(Kind{Security::plain}, Kind{Security::mutual}), name_of);
#ifdef MT_HAVE_HTTP2
INSTANTIATE_TEST_SUITE_P(Http2Client, AgainstNginx,
                         testing::Values(Kind{Security::plain, true}, Kind{Security::tls_1_2, true},
                                         Kind{Security::mutual, true}),
                         name_of);
INSTANTIATE_TEST_SUITE_P(Http2Client, ThroughTinyproxy, testing::Values(Kind{Security::mutual, true}),
                         name_of);
#endif

}  // namespace servers::nginx
