#pragma once

// gRPC's messages in a stream's body: each is a flag byte, a 32-bit length and its bytes.

#include <micro_thread/base/buffer.h>
#include <micro_thread/grpc/status.h>

#include <optional>

namespace google::protobuf {
class MessageLite;
}

namespace mt::detail::grpc {

using Message = google::protobuf::MessageLite;

inline constexpr std::size_t default_message_limit = std::size_t{4} << 20U;

/// What a peer's `grpc-encoding` says.
enum class Encoding : std::uint8_t { identity, gzip, unknown };

[[nodiscard]] Encoding parse_encoding(std::string_view name) noexcept;

/// One message as it arrived.
struct Frame {
  static constexpr std::size_t prefix = 5;

  std::string_view bytes;
  bool is_compressed = false;
};

/// The messages that have arrived on a stream, and have not been read.
class MessageQueue {
 public:
  /// It makes room for all of a message once a part of that has come, but for no more than `most_spare`.
  void put(std::string_view piece, std::size_t most_spare = SIZE_MAX);
  /// The size of the message at the front with its prefix, if that has come; else zero.
  [[nodiscard]] std::size_t front_size() const noexcept;
  [[nodiscard]] bool has_message() const noexcept {
    const std::size_t front = front_size();
    return front != 0 && front <= size();
  }
  /// Fails if the message at the front is malformed or longer than `limit`, as soon as its prefix shows that.
  [[nodiscard]] Result<void> check_front(std::size_t limit) const noexcept;
  /// The front must be whole and checked. It is valid until the next `put` or `free_if_empty`.
  [[nodiscard]] Frame front() const noexcept;
  [[nodiscard]] Frame pop() noexcept;

  /// For flow control: the bytes that have stopped counting as unread since it was last asked. Those are the
  /// messages that were taken, and if `front_is_wanted` what has come of the next, so that one of any size
  /// can arrive.
  [[nodiscard]] std::size_t take_consumed(bool front_is_wanted) noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return bytes_.size() - begin_; }
  [[nodiscard]] std::size_t memory() const noexcept { return bytes_.capacity(); }
  [[nodiscard]] std::size_t spare_room() const noexcept { return bytes_.capacity() - bytes_.size(); }
  void free_if_empty() noexcept;

 private:
  Buffer bytes_;
  std::size_t begin_ = 0;
  std::uint64_t popped_ = 0;  // Both count from the stream's start.
  std::uint64_t consumed_ = 0;
};

/// Decompresses it if need be, inside `limit`, and parses it. It never parks.
[[nodiscard]] Result<void> parse_message(const Frame& frame, Encoding encoding, std::size_t limit,
                                         Message& into);
/// The same up to the parsing. The view is of `frame` or of `room`.
[[nodiscard]] Result<std::string_view> open_frame(const Frame& frame, Encoding encoding, std::size_t limit,
                                                  std::string& room);

/// A message that is about to be sent.
class OutgoingMessage {
 public:
  /// Fails if it is longer than `limit`, or lacks a required field. It yields while it compresses a large
  /// one. Unless it `compresses`, the message must stay unchanged until `write`.
  [[nodiscard]] Result<void> prepare(const Message& message, std::size_t limit, bool compresses);
  /// With its prefix.
  [[nodiscard]] std::size_t size() const noexcept { return Frame::prefix + size_; }
  /// Fills `size()` bytes.
  void write(char* into) const noexcept;

 private:
  const Message* message_ = nullptr;  // Null if it is in `compressed_`.
  std::size_t size_ = 0;
  std::string compressed_;
};

}  // namespace mt::detail::grpc
