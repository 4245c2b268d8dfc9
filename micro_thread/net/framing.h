#pragma once

#include <micro_thread/base/buffer.h>
#include <micro_thread/base/result.h>
#include <micro_thread/net/detail/frame_scan.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <variant>

namespace mt {
namespace detail {
class FrameBuffer;
struct FramingMaker;
}  // namespace detail

/// A frame whose length stands in a field of its header. With the defaults, the field counts the bytes that
/// follow it, so the whole frame is `offset + width + field + adjust` bytes.
struct LengthPrefix {
  std::size_t offset = 0;                ///< Where the field starts.
  std::size_t width = 4;                 ///< 1 to 8 bytes.
  std::endian order = std::endian::big;  ///< Its byte order.
  std::int32_t adjust = 0;               ///< For a field that counts the whole frame, `-(offset + width)`.
};

/// Says where a frame ends in a stream of bytes. A frame includes its header or delimiter. It holds no
/// state, so one may serve many streams and threads. Make one with the functions in `mt::framing`.
class Framing {
 public:
  /// Gets the bytes so far, never none. Returns the frame's length, which may exceed them; 0 if it needs
  /// more to tell; or less than 0 if they are malformed. It is asked again once that length has arrived.
  using Function = std::function<std::ptrdiff_t(std::string_view bytes)>;

  /// The longest frame, unless `with_limit` says otherwise.
  static constexpr std::size_t default_limit = std::size_t{16} << 20U;

  /// A copy that refuses frames longer than `bytes`, with `Errc::too_large`.
  [[nodiscard]] Framing with_limit(std::size_t bytes) const& { return Framing(*this).with_limit(bytes); }
  [[nodiscard]] Framing with_limit(std::size_t bytes) && noexcept;
  /// The longest frame that it accepts.
  [[nodiscard]] std::size_t limit() const noexcept { return limit_; }

  /// The length of the frame at the start of `bytes`, which may exceed them, or 0 if it is not known yet.
  /// `seen` says how many of them an earlier call already found to be too few.
  [[nodiscard]] Result<std::size_t> measure(std::string_view bytes, std::size_t seen = 0) const;

  /// A frame around `body`: the length field is filled in, after `offset` zero bytes, or the delimiter is
  /// added. It fails unless `measure` would find exactly that frame.
  [[nodiscard]] Result<Buffer> encode(std::string_view body) const;

  /// A whole frame without what `encode` adds.
  [[nodiscard]] std::string_view body(std::string_view frame) const noexcept;

  /// A length prefix, a delimiter, a fixed size or a function.
  using Rule = std::variant<LengthPrefix, std::string, std::size_t, Function>;

  /// Throws BadResult for a rule that can frame nothing, such as an empty delimiter.
  explicit Framing(Rule rule);

 private:
  friend class detail::FrameBuffer;
  friend struct detail::FramingMaker;

  /// `measure` for a resumable framing. `scan` keeps its place in a frame that is not whole yet.
  [[nodiscard]] Result<std::size_t> resume(std::string_view bytes, detail::FrameScan::Pointer& scan) const;

  Rule rule_;
  detail::FrameScan::Resume resume_ = nullptr;  // Only if it is resumable.
  std::size_t limit_ = default_limit;
};

namespace detail {

struct FramingMaker {
  template <class Scanner>
  static Framing resumable(Scanner scanner) {
    Framing framing{Framing::Function(FreshScanner<Scanner>{std::move(scanner)})};
    framing.resume_ = &TypedFrameScan<Scanner>::resume;
    return framing;
  }
};

}  // namespace detail

namespace framing {

/// Frames with a length field of any offset, width and byte order.
inline Framing length_prefix(const LengthPrefix& prefix) { return Framing(prefix); }
/// Four big-endian bytes that count the body after them.
inline Framing u32_be() { return length_prefix({}); }
/// Frames that end with `bytes`.
inline Framing delimiter(std::string_view bytes) { return Framing(std::string(bytes)); }
/// Ends at a line feed, so a carriage return before it is part of the body.
inline Framing line() { return delimiter("\n"); }
/// Frames that all have one size.
inline Framing fixed(std::size_t size) {
  return Framing(Framing::Rule(std::in_place_type<std::size_t>, size));
}
/// Frames whose length your own function finds.
inline Framing custom(Framing::Function function) { return Framing(std::move(function)); }

/// Like `custom`, for frames whose end is found by scanning, so that no byte need be read twice. Each frame
/// gets its own copy of `scanner`, which is called as a `Framing::Function` is, with all of that frame's
/// bytes so far. It keeps its place in its members: as offsets, since the bytes may move between calls. It
/// must not park.
template <std::copy_constructible Scanner>
  requires std::is_invocable_r_v<std::ptrdiff_t, Scanner&, std::string_view>
Framing resumable(Scanner scanner) {
  return detail::FramingMaker::resumable(std::move(scanner));
}

}  // namespace framing
}  // namespace mt
