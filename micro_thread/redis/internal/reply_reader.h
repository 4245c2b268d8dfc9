#pragma once

#include <micro_thread/net/stream.h>
#include <micro_thread/redis/reply.h>

struct redisReader;  // NOLINT(readability-identifier-naming): hiredis's

namespace mt::detail::redis {

/// Turns one connection's bytes into replies, with hiredis's incremental reader. An error reply comes out as
/// `Reply::Kind::error`: see `outcome_of`. After a failure of its own it gives nothing more:
/// `Errc::too_large` for a reply that would hold more than the limit or is nested too deeply, or
/// `Errc::bad_frame`.
class ReplyReader {
 public:
  explicit ReplyReader(std::size_t limit) noexcept : limit_(limit) {}
  ReplyReader(const ReplyReader&) = delete;
  ReplyReader& operator=(const ReplyReader&) = delete;
  ~ReplyReader();

  /// Takes bytes from the front of `input`, and gives the next reply, which is the caller's to move from
  /// until the next call. Null means that all of `input` is taken, and no reply is whole yet. It may take
  /// more than one reply's bytes, so call it until then.
  [[nodiscard]] Result<Reply*> next(std::string_view& input) noexcept;
  /// Parks until the next reply has come. A timeout or a cancel loses no bytes, so it may be called again.
  [[nodiscard]] Result<Reply> receive(Stream& stream, Deadline deadline);

  /// Whether it holds no byte of a reply that it has not given out.
  [[nodiscard]] bool is_empty() const noexcept;
  void set_limit(std::size_t limit) noexcept { limit_ = limit; }

 private:
  struct Builder;

  [[nodiscard]] std::string_view unparsed() const noexcept;
  void feed(std::string_view& input) noexcept;
  [[nodiscard]] bool parse() noexcept;
  void check_unparsed() noexcept;
  void check_item(std::size_t bytes) noexcept;
  [[nodiscard]] bool has_room_for(std::size_t bytes) noexcept;

  redisReader* reader_ = nullptr;
  std::size_t limit_;
  std::size_t held_ = 0;  // By `reply_`.
  bool has_grown_ = false;
  bool may_advance_ = false;  // Whether parsing could get any further.
  bool is_in_line_ = false;   // What is unparsed is the start of a line, and not of a text with a length.
  Buffer received_;           // By `receive`.
  std::string_view untaken_;  // The end of that.
  Reply reply_;
  std::optional<Error> failure_;
};

}  // namespace mt::detail::redis
