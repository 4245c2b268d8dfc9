#include <rapidcheck.h>

#include "support/test.h"

REAL_TEST(Buffer, BehavesLikeAString) {
  EXPECT_TRUE(rc::check([](const std::vector<std::string>& pieces) {
    mt::Buffer buffer;
    std::string model;
    for (const std::string& piece : pieces) {
      buffer.append(piece);
      model += piece;
      if (piece.size() % 7 == 0 && model.size() < 100'000) {
        buffer.append(buffer);
        model += model;
      }
    }
    const mt::Buffer copy = buffer;
    buffer.clear();
    RC_ASSERT(copy == model);
  }));
}

TEST(Buffer, OutlivesItsScheduler) {
  mt::Buffer buffer = mt::run([] { return mt::Buffer("kept"); });
  std::thread([moved = std::move(buffer)] { EXPECT_EQ(fmt::format("{}", moved), "kept"); }).join();
}
