#include "support/test.h"

TEST(Error, MessageHasStepPeerCauseAndLimit) {
  EXPECT_EQ(mt::Error::from_errno(ECONNREFUSED, "connect", "127.0.0.1:1").message(),
            "connect 127.0.0.1:1: Connection refused");
  EXPECT_EQ(fmt::format("{}", mt::Error(Errc::too_large, "recv").with_limit(16).with_sent()),
            "recv: Message too large (limit 16) (the request may have been sent)");
}

TEST(Error, OwnCodesAlsoMatchStandardConditions) {
  EXPECT_EQ(mt::Error(Errc::timed_out, "x"), std::errc::timed_out);
  EXPECT_EQ(mt::Error(Errc::cancelled, "x"), std::errc::operation_canceled);
  EXPECT_NE(mt::Error::from_errno(ETIMEDOUT, "x"), Errc::timed_out);
}

TEST(Error, APeerCannotForgeALine) {
  EXPECT_EQ(mt::Error(Errc::closed, "x", "a\nb{}%s").message(), "x a\\x0ab{}%s: Closed");
}

TEST(Error, ALongPeerIsCutBetweenCharacters) {
  std::string peer = "a";
  for (int i = 0; i < 100; ++i) peer += "é";
  EXPECT_THAT(std::string(mt::Error(Errc::closed, "x", peer).peer()), testing::EndsWith("é..."));
}

TEST(Result, ValueThrowsWithTheCause) {
  const mt::Result<void> failed = mt::Error(Errc::cancelled, "sleep");
  EXPECT_THAT([&] { failed.value(); }, testing::ThrowsMessage<mt::BadResult>("sleep: Cancelled"));
  EXPECT_EQ(*mt::Result<std::unique_ptr<int>>(std::make_unique<int>(3)).value(), 3);
}

TEST(Result, Chains) {
  const auto half = [](int n) -> mt::Result<int> {
    if (n % 2 != 0) return mt::Error::from_errno(EDOM, "halve");
    return n / 2;
  };
  const mt::Result<int> three = half(12).and_then(half);
  EXPECT_EQ(three.value(), 3);
  EXPECT_FAILS(half(6).and_then(half), std::errc::argument_out_of_domain);
}

TEST(Result, MappingGivesAResult) {
  const mt::Result<int> failed = mt::Error(Errc::full, "push");
  EXPECT_TRUE(failed.map([](int n) { return n + 1; }).failed_with(Errc::full));
  EXPECT_THAT(
      [&] { failed.map_error([](const mt::Error& error) { return error.with_step("add"); }).value(); },
      testing::ThrowsMessage<mt::BadResult>("add: The queue is full"));
  const mt::Result<int> moved =
      mt::Result<void>().map([] { return std::make_unique<int>(3); }).map([](std::unique_ptr<int> owned) {
        return *owned;
      });
  EXPECT_EQ(moved.value(), 3);
}
