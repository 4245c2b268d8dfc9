#include <rapidcheck.h>

#include "support/test.h"

TEST(Endpoint, PrintsWhatItParsed) {
  for (const char* text :
       {"127.0.0.1:6379", "0.0.0.0:0", "[::1]:65535", "[fe80::1%1]:80", "unix:/tmp/a b.sock", "unix:@name"}) {
    EXPECT_EQ(mt::Endpoint::parse(text).value().to_string(), text);
  }
  EXPECT_EQ(mt::Endpoint::parse("[fe80::1%lo]:80").value(), mt::Endpoint::parse("[fe80::1%1]:80").value());
}

TEST(Endpoint, ItsHostHasNoPort) {
  EXPECT_EQ(mt::Endpoint::parse("10.0.0.5:80")->host(), "10.0.0.5");
  EXPECT_EQ(mt::Endpoint::parse("[::1]:80")->host(), "::1");
  EXPECT_EQ(mt::Endpoint::parse("unix:/a:1")->host(), "unix:/a:1");
}

TEST(Endpoint, AMalformedAddressNamesTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "port is missing"},
      {"127.0.0.1", "port is missing"},
      {"9000", "host is missing"},
      {"127.0.0.1:", "port is missing"},
      {"[::1]", "port is missing"},
      {":80", "host is missing"},
      {"127.0.0.1:65536", "0 to 65535"},
      {"127.0.0.1:-1", "0 to 65535"},
      {"127.0.0.1:80x", "0 to 65535"},
      {"127.0.0:80", "four numbers"},
      {"127.0.0.256:80", "four numbers"},
      {"::1:80", "needs brackets"},
      {"[::1:80", "closing bracket"},
      {"[127.0.0.1]:80", "not hold an IPv6"},
      {"[fe80::1%no-such]:80", "no interface"},
      {"localhost:80", "mt::resolve"},
      {"127.0.0.1:80\r\n", "control character"},
      {" 127.0.0.1:80", "a space"},
      {std::string("127.0.0.1\0x:80", 14), "control character"},
      {"tcp://127.0.0.1:80", "not a URL"},
      {"unix:", "path is empty"},
      {"unix:/" + std::string(107, 'a'), "too long (limit 107)"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_FAILS(mt::Endpoint::parse(text), Errc::bad_address) << text;
    EXPECT_THAT(outcome(mt::Endpoint::parse(text)), HasSubstr(cause));
  }
}

TEST(Endpoint, WhateverParsesSurvivesARoundTrip) {
  const auto piece = rc::gen::element<std::string>("unix:", "@", "[", "]", "::", ":", "1", "80", ".",
                                                   "1.2.3.4", "%", "[::1]", ":7");
  EXPECT_TRUE(rc::check([&] {
    std::string text;
    for (int count = *rc::gen::resize(100, rc::gen::inRange(1, 5)); count > 0; --count) text += *piece;
    const auto parsed = mt::Endpoint::parse(text);
    return parsed ? mt::Endpoint::parse(parsed->to_string()).value() == *parsed
                  : parsed.error().peer() == text;
  }));
}

REAL_TEST(Resolve, FindsLocalhostAndPassesLiteralsThrough) {
  EXPECT_THAT(mt::resolve("localhost:80").value(),
              testing::Contains(mt::Endpoint::parse("127.0.0.1:80").value()));
  EXPECT_THAT(mt::resolve("unix:@a").value(), ElementsAre(mt::Endpoint::parse("unix:@a").value()));
  EXPECT_FAILS(mt::resolve("127.1:80"), Errc::bad_address);
  EXPECT_FAILS(mt::resolve("localhost"), Errc::bad_address);
}

REAL_TEST(Resolve, FailuresNameTheHost) {
  EXPECT_EQ(outcome(mt::resolve("localhost:80", 0s)), "resolve localhost:80: Deadline passed");
  // No DNS query can hold a label this long, so none is sent.
  const auto unknown = mt::resolve(std::string(64, 'a') + ":80");
  EXPECT_FAILS(unknown, Errc::unresolved);
  EXPECT_THAT(outcome(unknown), HasSubstr("resolve aaaa"));
}
