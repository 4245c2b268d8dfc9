#pragma once

#include <micro_thread/grpc/call_options.h>

namespace mt::detail::grpc {

/// What a server's headers and trailers say. It does no I/O.
class Reply {
 public:
  /// Metadata and details go into `info`, or are dropped if that is null.
  explicit Reply(mt::grpc::ReplyInfo* info = nullptr) noexcept : info_(info) {}

  /// For another try.
  void clear() noexcept;
  void add_field(std::string_view name, std::string_view value);
  /// After the fields of each block. Fails if the reply is not gRPC, or its metadata is malformed.
  [[nodiscard]] Result<void> end_block(bool is_last);

  /// Whether a final head has come, so that the server has seen the call.
  [[nodiscard]] bool has_head() const noexcept { return has_head_; }
  [[nodiscard]] Encoding encoding() const noexcept { return encoding_; }
  /// Once the server has ended its side.
  [[nodiscard]] bool is_ok() const noexcept { return code_ == Code::ok; }
  /// The same, unless it `is_ok`.
  [[nodiscard]] Error failure() const;
  /// Whether the server has asked not to be called again at once.
  [[nodiscard]] bool pushes_back() const noexcept { return pushes_back_; }

 private:
  void add_own_field(std::string_view name, std::string_view value);
  [[nodiscard, gnu::cold]] Error not_grpc() const;

  mt::grpc::ReplyInfo* info_;
  unsigned http_status_ = 0;
  std::optional<Code> code_;
  Encoding encoding_ = Encoding::identity;
  bool has_head_ = false;
  bool has_grpc_type_ = false;
  bool has_bad_metadata_ = false;
  bool pushes_back_ = false;
  std::string message_;
};

}  // namespace mt::detail::grpc
