#pragma once

#include <micro_thread/http/detail/gzip.h>
#include <micro_thread/http/detail/parser.h>

namespace mt::detail::http {

/// Turns the bytes that answer one request into a final head, and a body without its framing and compression.
/// It does no I/O. Its verdict does not depend on how the bytes were split. After an error it must not be
/// used.
class ResponseDecoder {
 public:
  static constexpr std::size_t head_limit = std::size_t{64} * 1024;
  static constexpr std::size_t most_fields = 500;
  static constexpr std::size_t most_interim_responses = 100;

  ResponseDecoder(Parser::Kind kind, bool opens_gzip) noexcept : kind_(kind), opens_gzip_(opens_gzip) {}

  /// Removes interim responses and the final head from `input`. False if it needs more.
  [[nodiscard]] Result<bool> read_head(std::string_view& input, Head& head);
  /// Fails unless the `count`th head before the final one may have that status.
  [[nodiscard]] static Result<void> check_interim(int status, std::size_t count) noexcept;
  /// In place of `read_head`, where the protocol frames the message itself. All input is then the body, until
  /// `end_body`.
  void begin_unframed_body(Head& head, bool has_ended);
  [[nodiscard]] Result<void> end_body() noexcept;
  /// Bounds the body, as it is after decompression. Fails if the head already promised more.
  [[nodiscard]] Result<void> limit_body(std::uint64_t limit) noexcept;

  /// The next piece. It is empty if the body has ended, or needs more input; only then may `input`'s bytes
  /// move.
  [[nodiscard]] Result<std::string_view> read_body(std::string_view& input);
  /// The connection has ended, after an empty piece. `is_cut_short` if TLS cannot vouch for that.
  [[nodiscard]] Result<void> on_end_of_input(bool is_cut_short) noexcept;

  [[nodiscard]] bool has_ended() const noexcept { return has_ended_; }
  [[nodiscard]] bool is_compressed() const noexcept { return gzip_ != nullptr; }

 private:
  struct Gzip {
    Inflater inflater;
    std::string_view input;
    std::string output;
  };

  void begin_body(Head& head);
  [[nodiscard]] std::string_view unframe(std::string_view& input);
  [[nodiscard]] Result<std::string_view> inflate(std::string_view& input);
  [[nodiscard]] Error too_large() const noexcept;

  Parser parser_{most_fields, head_limit};
  std::unique_ptr<Gzip> gzip_;
  std::uint64_t limit_ = UINT64_MAX;
  std::uint64_t promised_ = 0;
  std::uint64_t plain_left_ = 0;  // Of a body that the parser knows nothing of.
  std::uint64_t delivered_ = 0;
  std::size_t interim_responses_ = 0;
  Parser::Kind kind_;
  bool opens_gzip_;
  bool has_begun_ = false;
  bool is_unframed_ = false;
  bool has_ended_ = false;
};

}  // namespace mt::detail::http
