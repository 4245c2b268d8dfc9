#pragma once

#include <micro_thread/http/detail/http2/stream.h>
#include <micro_thread/http/detail/parser.h>
#include <micro_thread/net/endpoint.h>
#include <micro_thread/sched/detail/local_condition.h>

namespace mt::detail::http {

/// One request's stream. It keeps what the connection's micro-thread hands it, for a reader and a writer that
/// park. Its errors name the peer.
class RequestStream final : public http2::Stream {
 public:
  /// `peer` must last until it has closed, and while anyone waits.
  explicit RequestStream(const Endpoint& peer) noexcept : peer_(peer) {}

  [[nodiscard]] bool has_heard() const noexcept { return has_heard_; }
  /// Whether the final head is here. The caller may take it.
  [[nodiscard]] bool has_head() const noexcept { return has_head_; }
  [[nodiscard]] Head& head() noexcept { return head_; }
  [[nodiscard]] bool has_body_bytes() const noexcept { return !arrived_.empty(); }
  /// All of the body that has come. The server may then send as much again. It lasts until the next call.
  [[nodiscard]] std::string_view take_body_bytes() noexcept;
  /// Whether the server has ended the response, after those bytes.
  [[nodiscard]] bool has_ended() const noexcept { return has_ended_; }
  /// Why it has closed, unless that was orderly.
  [[nodiscard]] const std::optional<Error>& failure() const noexcept { return failure_; }
  [[nodiscard]] bool is_response_at_fault() const noexcept { return is_response_at_fault_; }
  /// Parks until any of those may have changed.
  [[nodiscard]] Result<void> wait_for_input(TimePoint deadline) noexcept;

  /// Both park while the server is too far behind, and fail with a broken pipe if it wants no more.
  [[nodiscard]] Result<void> write(std::string_view slice, TimePoint deadline);
  [[nodiscard]] Result<void> write_end(TimePoint deadline);
  /// Resets it, and wakes the reader.
  void abort(const Error& why) noexcept;

 private:
  void on_field(std::string_view name, std::string_view value) override;
  void on_fields_end(bool is_too_large) override;
  void on_data(std::string_view piece) override;
  void on_input_end() override;
  void on_output() override;
  std::size_t allow_window(std::size_t wanted) noexcept override;
  void on_close(const Error* why) noexcept override;

  void reject(const Error& why) noexcept;
  [[nodiscard]] Result<void> wait(LocalCondition& condition, const char* step, TimePoint deadline) noexcept;
  [[nodiscard]] Result<void> drain_to(std::size_t most, TimePoint deadline) noexcept;

  const Endpoint& peer_;
  Head head_;
  Buffer arrived_;
  Buffer taken_;
  LocalCondition input_;
  LocalCondition output_;
  std::optional<Error> failure_;
  std::size_t behind_ = 0;  // What is unsent, or was when it closed.
  std::size_t interim_responses_ = 0;
  bool has_heard_ = false;
  bool has_head_ = false;
  bool has_ended_ = false;
  bool is_response_at_fault_ = false;
};

}  // namespace mt::detail::http
