#include <gtest/gtest.h>
#include <micro_thread/net/detail/frame_buffer.h>

#include <algorithm>

#include "resp.h"

namespace {

/// The frame's length once `value` has come in reads of `step` bytes, or 0 if any verdict came early.
/// With `spoil`, all but the latest bytes are overwritten after each read, so a scan that goes back fails.
std::size_t length_in_steps(std::string_view value, std::size_t step, bool spoil) {
  constexpr std::size_t longest_line = 16;
  mt::detail::FrameBuffer buffer;
  for (std::size_t spoiled = 0;;) {
    const std::size_t read = value.copy(buffer.room(step).data(), step);
    value.remove_prefix(read);
    buffer.commit(read);
    const mt::Result<std::size_t> length = buffer.front_frame(resp::framing());
    if (value.empty()) return length.value_or(0);
    if (!length || *length != 0) return 0;
    for (; spoil && spoiled + longest_line < buffer.pending().size(); ++spoiled)
      const_cast<char&>(buffer.pending()[spoiled]) = '?';
  }
}

}  // namespace

TEST(RespFraming, FindsEachKindOfValueUnderAnySplit) {
  for (const std::string_view value : {"+OK\r\n", "-ERR a\rb\r\n", ":12\r\n", "$-1\r\n", "$4\r\n\r\n\r\n\r\n",
                                       "*0\r\n", "*3\r\n*2\r\n:1\r\n$1\r\na\r\n*-1\r\n+x\r\n"}) {
    for (std::size_t step = 1; step <= value.size(); ++step)
      EXPECT_EQ(length_in_steps(value, step, false), value.size()) << value << " in steps of " << step;
  }
  for (const std::string_view value : {"?", "$x\r\n", "*2\r\n:1\r\n$-2\r\n"})
    EXPECT_TRUE(resp::framing().measure(value).failed_with(mt::Errc::bad_frame)) << value;
}

TEST(RespFraming, NeverGoesBackOverALongArray) {
  std::string array = "*10000\r\n";
  for (int item = 0; item < 5000; ++item) array += "$5\r\nvalue\r\n:42\r\n";
  for (const std::size_t step : {1U, 7U, 1460U}) EXPECT_EQ(length_in_steps(array, step, true), array.size());
}
