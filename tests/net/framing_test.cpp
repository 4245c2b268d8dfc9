#include <micro_thread/net/detail/frame_buffer.h>
#include <rapidcheck.h>

#include <random>

#include "support/peers.h"

namespace {

using namespace std::string_literals;

/// The frames in `stream`, and then any error, when it arrives in pieces of random sizes.
std::vector<std::string> frames_under_random_split(const mt::Framing& framing, std::string_view stream) {
  mt::detail::FrameBuffer buffer;
  std::vector<std::string> frames;
  const std::size_t largest_piece = *rc::gen::element(1U, 3U, 100U, 100'000U);
  std::minstd_rand random(*rc::gen::arbitrary<unsigned>());
  while (true) {
    const auto length = buffer.front_frame(framing);
    if (!length) {
      frames.push_back(length.error().message());
      return frames;
    }
    if (*length != 0) {
      frames.emplace_back(buffer.pending().substr(0, *length));
      buffer.consume(*length);
    } else if (stream.empty()) {
      return frames;
    } else {
      const std::span<char> room = buffer.room();
      const std::size_t size = stream.copy(room.data(), std::min(room.size(), 1 + random() % largest_piece));
      buffer.commit(size);
      stream.remove_prefix(size);
    }
  }
}

template <class T>
T between(T low, T high) {
  return *rc::gen::resize(100, rc::gen::inRange<T>(low, high + 1));
}

mt::Framing random_framing() {
  switch (between(0, 3)) {
    case 0:
      return mt::framing::length_prefix({.offset = between<std::size_t>(0, 5),
                                         .width = between<std::size_t>(1, 8),
                                         .order = *rc::gen::element(std::endian::big, std::endian::little),
                                         .adjust = between(-13, 2)});
    case 1: return mt::framing::delimiter(*rc::gen::element("\1"s, "\1\2"s, "\1\1\2"s, "\1\2\1\2"s));
    case 2: return mt::framing::fixed(between<std::size_t>(1, 9));
    default:
      return mt::framing::custom([](std::string_view bytes) {
        return bytes.size() < 2 ? 0 : bytes[0] == 3 ? -1 : 2 + bytes[1];
      });
  }
}

}  // namespace

TEST(Framing, EncodedFramesComeBackUnderAnySplit) {
  EXPECT_TRUE(rc::check([] {
    const mt::Framing framing = random_framing();
    std::string stream;
    std::vector<std::string> frames;
    for (const unsigned size :
         *rc::gen::container<std::vector<unsigned>>(rc::gen::element(0U, 1U, 5U, 200U, 2047U, 5000U))) {
      const std::string body(size, static_cast<char>('a' + frames.size() % 26));
      if (const auto frame = framing.encode(body)) {
        RC_ASSERT(framing.body(*frame) == body);
        stream += frames.emplace_back(frame->view());
      }
    }
    RC_ASSERT(frames_under_random_split(framing, stream) == frames);
  }));
}

TEST(Framing, AnyBytesGetTheSameVerdictUnderAnySplit) {
  EXPECT_TRUE(rc::check([] {
    const mt::Framing framing = random_framing().with_limit(between<std::size_t>(1, 40));
    const auto stream = *rc::gen::container<std::string>(rc::gen::element('\0', '\0', '\1', '\2', '\3'));
    std::vector<std::string> expected;
    for (std::string_view rest = stream; !rest.empty();) {
      const auto length = framing.measure(rest);
      if (!length) expected.push_back(length.error().message());
      if (!length || *length == 0 || *length > rest.size()) break;
      expected.emplace_back(rest.substr(0, *length));
      rest.remove_prefix(*length);
    }
    RC_ASSERT(frames_under_random_split(framing, stream) == expected);
  }));
}

TEST(Framing, LengthFieldsMeanWhatTheDocsSay) {
  EXPECT_EQ(mt::framing::u32_be().encode("abc").value(), "\0\0\0\3abc"s);
  EXPECT_EQ(mt::framing::u32_be().measure("\0\0\1\2"s).value(), 4 + 258);
  const auto counts_all =
      mt::framing::length_prefix({.offset = 1, .width = 2, .order = std::endian::little, .adjust = -3});
  EXPECT_EQ(counts_all.measure("T\2\1"s).value(), 258);
  EXPECT_THAT(outcome(counts_all.measure("T\2\0"s)), HasSubstr("less than its header"));
}

TEST(Framing, AnOversizedFrameNamesTheLimit) {
  EXPECT_EQ(outcome(mt::framing::u32_be().measure("\xff\xff\xff\xff")),
            "frame: Message too large (limit 16777216)");
  EXPECT_FAILS(mt::framing::length_prefix({.width = 8}).measure(std::string(8, '\xff')), Errc::too_large);
  EXPECT_EQ(mt::framing::line().with_limit(4).measure("abc\n").value(), 4);
  EXPECT_FAILS(mt::framing::line().with_limit(4).measure("abcd\n"), Errc::too_large);
}

TEST(Framing, RefusesWhatCouldNotBeReadBack) {
  EXPECT_THAT(outcome(mt::framing::line().encode("a\nb")), HasSubstr("holds the delimiter"));
  EXPECT_THAT(outcome(mt::framing::length_prefix({.width = 1}).encode(std::string(256, 'x'))),
              HasSubstr("does not fit"));
  EXPECT_THROW(mt::framing::delimiter(""), mt::BadResult);
  EXPECT_THROW(mt::framing::fixed(0), mt::BadResult);
  EXPECT_THROW(mt::framing::length_prefix({.width = 9}), mt::BadResult);
  EXPECT_THROW(mt::framing::custom(nullptr), mt::BadResult);
}

REAL_TEST(FrameReader, ATimeoutLosesNothingAndTheEndKeepsTheRest) {
  StreamPair pair;
  mt::FrameReader reader(pair.far, mt::framing::line());
  EXPECT_OK(pair.near.write_all("hal"));
  EXPECT_FAILS(reader.next(5ms), Errc::timed_out);
  EXPECT_OK(pair.near.write_all("f\nwhole\nrest"));
  pair.near.close();
  EXPECT_EQ(reader.next().value(), "half\n");
  EXPECT_EQ(reader.next().value(), "whole\n");
  EXPECT_THAT(outcome(reader.next()), HasSubstr("closed the connection: in the middle of a frame"));
  EXPECT_EQ(reader.pending(), "rest");
}

REAL_TEST(FrameReader, TakesAFrameOfExactlyTheLimit) {
  StreamPair pair;
  const mt::Buffer frame =
      mt::framing::u32_be().encode(flood().substr(0, mt::Framing::default_limit - 4)).value();
  const auto writer = start([&] { EXPECT_OK(pair.near.write_all(frame)); });
  mt::FrameReader reader(pair.far, mt::framing::u32_be());
  EXPECT_TRUE(reader.next().value() == frame.view());
}
