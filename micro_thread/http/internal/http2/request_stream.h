#pragma once

#include <micro_thread/http/detail/http2/client_session.h>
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

  /// What follows the request's head: nothing, a body that it has been given, or calls of `write`.
  enum class Body : std::uint8_t { none, given, written };
  [[nodiscard]] Result<void> start(http2::ClientSession& session, const http2::FieldList& head,
                                   Body body) noexcept;

  [[nodiscard]] bool has_heard() const noexcept { return has_heard_; }
  /// Whether the final head is here. The caller may take it.
  [[nodiscard]] bool has_head() const noexcept { return has_head_; }
  [[nodiscard]] Head& head() noexcept { return head_; }
  [[nodiscard]] bool has_body_bytes() const noexcept { return !arrived_.empty(); }
  /// All of the body that has come. The server may then send as much again. It lasts until the next call.
  [[nodiscard]] std::string_view take_body_bytes() noexcept;
  /// Until bytes are next taken, the server may send as much as it could to a reader that had kept up.
  void read_ahead() noexcept;
  /// Whether the server has ended the response, after those bytes.
  [[nodiscard]] bool has_ended() const noexcept { return has_ended_; }
  /// Why it has closed, unless that was orderly.
  [[nodiscard]] const std::optional<Error>& failure() const noexcept { return failure_; }
  [[nodiscard]] bool is_response_at_fault() const noexcept { return is_response_at_fault_; }
  /// Whether the server has refused it, but is not ending the connection.
  [[nodiscard]] bool was_shed() const noexcept { return was_shed_; }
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

  [[nodiscard]] bool may_be_ahead_of_server() const noexcept;
  void reject(const Error& why) noexcept;
  [[nodiscard]] Result<void> wait(LocalCondition& condition, const char* step, TimePoint deadline) noexcept;
  [[nodiscard]] Result<void> drain_to(std::size_t most, TimePoint deadline) noexcept;

  const Endpoint& peer_;
  http2::ClientSession* connection_ = nullptr;  // Only valid until it has closed.
  Head head_;
  Buffer arrived_;
  Buffer taken_;
  LocalCondition input_;
  LocalCondition output_;
  std::optional<Error> failure_;
  std::size_t behind_ = 0;  // What is unsent, or was when it closed.
  std::size_t interim_responses_ = 0;
  std::size_t ahead_ = 0;  // Of `arrived_`, what has been consumed already.
  Body body_ = Body::none;
  bool reads_ahead_ = false;
  bool was_answered_early_ = false;
  bool was_shed_ = false;
  bool has_heard_ = false;
  bool has_head_ = false;
  bool has_ended_ = false;
  bool is_response_at_fault_ = false;
};

}  // namespace mt::detail::http
