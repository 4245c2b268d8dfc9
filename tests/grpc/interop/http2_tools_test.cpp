// curl, nghttp and h2load against `serve_http`, on listeners that also serve HTTP/1.1 and gRPC.

#include "peers.h"

namespace servers {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Http2Tool : public testing::TestWithParam<Security> {
 protected:
  void SetUp() override {
    for (const char* program : {"curl", "nghttp", "h2load"}) need_program(program);
  }

  static std::string url(std::string_view path) { return shared<OurServer>().target(GetParam()).url(path); }

  /// Writes the file "upload", in which a piece that is lost or out of place shows.
  [[nodiscard]] std::string make_upload(std::size_t size) const {
    std::string text;
    while (text.size() < size) text += std::to_string(text.size()) + std::string(100, '.');
    text.resize(size);
    folder_.write("upload", text);
    return text;
  }

  Folder folder_;
};
INSTANTIATE_TEST_SUITE_P(With, Http2Tool, testing::Values(Security::plaintext, Security::tls),
                         [](const auto& each) {
                           return each.param == Security::tls ? "alpn" : "prior_knowledge";
                         });

TEST_P(Http2Tool, CurlUploadsAndDownloadsWithEitherVersionOnOnePort) {
  mt::run([&] {
    const std::string upload = make_upload(12'000'000);
    const char* http2 = GetParam() == Security::tls ? "--http2" : "--http2-prior-knowledge";
    for (const auto& [flag, version] : {std::pair{http2, "2"}, {"--http1.1", "1.1"}}) {
      for (const char* path : {"/echo", "/pieces"}) {
        folder_.remove("download");
        EXPECT_EQ(curl({flag, "--data-binary", "@" + (folder_ / "upload"), "--output", folder_ / "download",
                        "--write-out", "%{http_version} %{http_code}", url(path)}),
                  fmt::format("{} 200", version));
        EXPECT_TRUE(folder_.read("download") == upload) << flag << ' ' << path;
      }
      EXPECT_EQ(curl({flag, "--output", "/dev/null", "--write-out", "%{http_code}", url("/nowhere")}), "404");
    }
  });
}

TEST_P(Http2Tool, NghttpUploadsAndDownloadsWithSmallWindowsAndPadding) {
  mt::run([&] {
    const std::string upload = make_upload(3'000'000);
    for (const char* path : {"/echo", "/pieces"}) {
      const std::string output =
          output_of({"nghttp", "--no-verify-peer", "--window-bits=14", "--padding=100", "--continuation",
                     "--trailer=x-sum: none", "--data", folder_ / "upload", url(path)});
      EXPECT_TRUE(output == upload) << path << ": " << output.substr(0, 200);
    }
  });
}

TEST_P(Http2Tool, H2loadGetsEveryReplyOfManyStreamsAtOnce) {
  mt::run([&] {
    const std::size_t size = make_upload(100'000).size();
    const std::string protocol = GetParam() == Security::tls ? "protocol: h2\n" : "protocol: h2c\n";
    EXPECT_THAT(output_of({"h2load", "-n", "2000", "-c", "4", "-m", "50", url("/handlers")}),
                AllOf(HasSubstr(protocol), HasSubstr("2000 succeeded"), HasSubstr("2000 2xx")));
    EXPECT_THAT(
        output_of({"h2load", "-n", "200", "-c", "2", "-m", "20", "-d", folder_ / "upload", url("/echo")}),
        AllOf(HasSubstr("200 succeeded"), HasSubstr(fmt::format("({}) data", 200 * size))));
  });
}

}  // namespace
}  // namespace servers
