// F-Stack's calls, whose checker has a context and sees the end of the stream.

#include <sstream>

#include "classic/classic.h"

namespace {

/// A reply is one digit and that many bytes; or, after "*", all that comes until the end.
struct Checked {
  static int check(void* buf, int len, bool closed, void* ctx, bool& len_detected) {
    auto& self = *static_cast<Checked*>(ctx);
    const std::string_view bytes(static_cast<char*>(buf), static_cast<std::size_t>(len));
    self.seen.push_back(fmt::format("{}{}", bytes, closed ? " closed" : ""));
    if (bytes.starts_with('*')) return closed ? len : 0;
    if (bytes.starts_with('-')) return -1;
    len_detected = self.detects;
    return bytes.empty() ? 0 : bytes[0] - '0' + 1;
  }

  /// The server sends each word of `script` apart, and closes at a "/".
  int call(std::string script, bool keep, MT_TCP_CONN_TYPE type = MT_TCP_LONG) {
    sockaddr_in to = classic_address(server.address());
    script += '\n';
    seen.clear();
    return mt_tcpsendrcv_ex(&to, script.data(), static_cast<int>(script.size()), reply, size, 60'000, check,
                            this, type, keep);
  }

  LineServer server{[](mt::Stream& stream, std::string_view line) {
    std::istringstream words{std::string(line)};
    for (std::string word; words >> word; mt::sleep(1s))
      word == "/" ? stream.close() : LineServer::echo(stream, word);
  }};
  bool detects = true;
  std::vector<std::string> seen;
  void* reply = nullptr;
  int size = 1;
};

}  // namespace

VIRTUAL_TEST(ClassicChecker, ADetectedLengthSkipsTheCallsBeforeIt) {
  Checked checked;
  EXPECT_EQ(checked.call("3a b c", false), 0);
  EXPECT_THAT(checked.seen, ElementsAre("3a", "3abc"));
  EXPECT_EQ(checked.size, 4);
  EXPECT_EQ(checked.reply, nullptr);
  checked.detects = false;
  EXPECT_EQ(checked.call("3a b c", true), 0);
  EXPECT_THAT(checked.seen, ElementsAre("3a", "3ab", "3abc"));
  EXPECT_EQ(std::string_view(static_cast<char*>(checked.reply), 4), "3abc");
  std::free(checked.reply);
  EXPECT_EQ(checked.server.connections, 1);
}

VIRTUAL_TEST(ClassicChecker, TheEndOfTheStreamMayEndAReply) {
  Checked checked;
  EXPECT_EQ(checked.call("*a b /", true), 0);
  EXPECT_THAT(checked.seen, ElementsAre("*a", "*ab", "*ab closed"));
  EXPECT_EQ(std::string_view(static_cast<char*>(checked.reply), static_cast<std::size_t>(checked.size)),
            "*ab");
  std::free(std::exchange(checked.reply, nullptr));
  EXPECT_EQ(checked.call("5ab /", true), -7);
  EXPECT_EQ(checked.size, 3);
  EXPECT_EQ(checked.call("/", true), -7);
  EXPECT_EQ(checked.reply, nullptr);
}

VIRTUAL_TEST(ClassicChecker, SurplusOrRejectedBytesFailAndASendOnlyCallReadsNothing) {
  Checked checked;
  EXPECT_EQ(checked.call("1ab", true), -5);
  EXPECT_EQ(checked.call("-", true), -5);
  EXPECT_EQ(checked.call("1a", true, MT_TCP_BUTT), -10);
  EXPECT_EQ(checked.call("1a", true, MT_TCP_SHORT_SNDONLY), 0);
  EXPECT_THAT(checked.seen, ElementsAre());
  EXPECT_EQ(checked.reply, nullptr);
}
