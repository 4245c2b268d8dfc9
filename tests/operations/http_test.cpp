// HTTP's streams, forms and events between real processes, and with other people's clients.

#include <micro_thread/context/internal/checkers.h>

#include <filesystem>

#include "browser.h"
#include "postgres_server.h"
#include "redis_server.h"

#ifdef STOREFRONT
#include <micro_thread/postgres/pool.h>
#endif

namespace servers {
namespace {

using testing::HasSubstr;

// A sanitizer makes each byte slow, and has an allocator of its own.
const long large_body = mt::detail::under_asan() ? 20'000'000 : 1'000'000'000;

std::string fetch_with_curl(const Command& arguments) {
  Command command{find_program("curl").value(),
                  "--disable",
                  "--silent",
                  "--show-error",
                  "--noproxy",
                  "*",
                  "--max-time",
                  "50"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  ChildProcess client(std::move(command));
  EXPECT_EQ(client.wait(), 0) << client.output();
  return client.output();
}

std::string url_of(const Deployment& server, std::string_view path) {
  return fmt::format("http://{}{}", server.address(), path);
}

std::string sparse_file(const Folder& folder, long size) {
  folder.write("sparse", "");
  std::filesystem::resize_file(folder / "sparse", static_cast<std::uintmax_t>(size));
  return folder / "sparse";
}

/// Expects that its peak grows by less than 16 MiB while this lives.
class SmallGrowth {
 public:
  explicit SmallGrowth(pid_t pid) : pid_(pid), before_(peak_resident_bytes(pid)) {}
  SmallGrowth(const SmallGrowth&) = delete;
  SmallGrowth& operator=(const SmallGrowth&) = delete;
  ~SmallGrowth() {
    EXPECT_LT(peak_resident_bytes(pid_) - before_, mt::detail::under_asan() ? 1024 * mib : 16 * mib);
  }

 private:
  pid_t pid_;
  long before_;
};

class RealHttp : public testing::Test {
 public:
  void SetUp() override { need_program("curl"); }
};

TEST_F(RealHttp, AGigabyteGoesEachWayInLittleMemory) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SITE);
    const SmallGrowth small(server.master());
    EXPECT_EQ(fetch_with_curl(
                  {"--upload-file", sparse_file(server.folder, large_body), url_of(server, "/1/image")}),
              std::to_string(large_body));
    EXPECT_EQ(fetch_with_curl({"--output", "/dev/null", "--write-out", "%{size_download}",
                               url_of(server, fmt::format("/download/{}", large_body / 1000))}),
              std::to_string(large_body));
  });
}

TEST_F(RealHttp, CurlsFormsCookiesAndGzipAreUnderstood) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SITE);
    server.folder.write("a.txt", "--\r\n");
    const std::string jar = server.folder / "jar";
    EXPECT_THAT(fetch_with_curl({"--compressed", "--include", "--cookie-jar", jar, url_of(server, "/")}),
                testing::AllOf(HasSubstr("Content-Encoding: gzip"), HasSubstr("</script>")));
    EXPECT_EQ(fetch_with_curl({"--cookie", jar, "--form", "a=b c", "--form", "f=@" + server.folder / "a.txt",
                               url_of(server, "/form")}),
              R"({"a":":b c","cookie":"first","f":"a.txt:--\r\n"})"
              "\n");
    EXPECT_EQ(fetch_with_curl({"--data-urlencode", "a=b &c", url_of(server, "/form")}),
              R"({"a":":b &c","cookie":"none"})"
              "\n");
    EXPECT_EQ(fetch_with_curl({"--compressed", url_of(server, "/download/100")}), std::string(100'000, 'x'));
  });
}

TEST_F(RealHttp, ABrowserGetsEventsAndSendsAFormWithItsCookie) {
  need_program("chromium");
  if (IsSkipped() || HasFailure()) return;
  mt::run([] {
    Deployment server;
    server.start(PROBE_SITE);
    EXPECT_THAT(browse(server.folder, url_of(server, "/")),
                HasSubstr(R"({"cookie":"first","file":"a.txt:bytes","news":":[\"two\\nlines\",\"7\"]"})"));
    server.await_log("the events ended: sleep: Cancelled");
  });
}

#ifdef STOREFRONT
TEST_F(RealHttp, TheStorefrontServesHttpsFromRealBackendsAndRidesOutTheLossOfEach) {
  for (const char* program : {"openssl", "redis-server", "initdb"}) need_program(program);
  if (IsSkipped() || HasFailure()) return;
  mt::run([] {
    RedisServer redis;
    PostgresServer postgres;
    mt::postgres::Pool(postgres.address())
        .run_script(
            "CREATE TABLE products (id text, name text); INSERT INTO products VALUES ('tea', 'Sencha')")
        .value();
    redis.ask({"SET", "stock:tea", "12"});
    Deployment services;
    services.start(STAND_INS);

    Deployment front(read_file(STOREFRONT_CONFIG));
    const std::string pem = front.folder / "storefront.pem";
    ChildProcess certify({find_program("openssl").value(), "req", "-x509", "-newkey", "rsa:2048", "-nodes",
                          "-subj", "/CN=localhost", "-keyout", pem, "-out", pem});
    ASSERT_EQ(certify.wait(), 0) << certify.output();
    front.start(STOREFRONT, {"--token", "right", "--tls.certificate", pem, "--backends.prices.addresses",
                             services.address().to_string(), "--backends.content.url", url_of(services, ""),
                             "--backends.redis.url", redis.url(), "--backends.db.url", postgres.address()});
    const auto fetch = [&](std::string_view path, Command more = {}, const char* token = "right") {
      more.insert(more.end(), {"--cacert", pem, "--oauth2-bearer", token, "--ipv4",
                               fmt::format("https://localhost:{}{}", front.address().port(), path)});
      return fetch_with_curl(more);
    };
    const auto comes_to_show = [&](std::string_view text) {
      return eventually([&] { return fetch("/products/tea").find(text) != std::string::npos; });
    };
    const char* whole =
        R"({"cents":250,"id":"tea","missing":[],"name":"Sencha","reviews":["Lovely"],"stock":12})";
    EXPECT_TRUE(comes_to_show(whole));
    EXPECT_TRUE(eventually([&] { return fetch("/products/coffee") == "404 Not Found\n"; }));

    const auto upload = [&](const char* token) {
      return fetch("/products/tea/image",
                   {"--http1.1", "--write-out", "%{http_code} %{size_upload}", "--expect100-timeout", "60",
                    "--upload-file", sparse_file(front.folder, large_body / 10)},
                   token);
    };
    const SmallGrowth small(front.master());
    EXPECT_EQ(upload("wrong"), "401 Unauthorized\n401 0");
    EXPECT_EQ(upload("right"), fmt::format("204 {}", large_body / 10));
    services.await_log(fmt::format("an image of {} bytes", large_body / 10));

    redis.kill();
    EXPECT_TRUE(comes_to_show(R"("missing":["stock"])"));
    redis.start();
    redis.ask({"SET", "stock:tea", "12"});
    postgres.stop();
    EXPECT_TRUE(comes_to_show(R"("missing":["name"])"));
    postgres.start();
    EXPECT_TRUE(comes_to_show(whole));
    freeze(services.master());  // The reviews are in the cache.
    EXPECT_TRUE(comes_to_show(R"("missing":["cents"])"));
    services.signal(SIGCONT);
    EXPECT_TRUE(comes_to_show(whole));
  });
}
#endif

}  // namespace
}  // namespace servers
