#pragma once

#include <sync_frame/internal/http/http_protocol.h>
#include <sync_frame/internal/http2/body_grant.h>
#include <sync_frame/internal/http2/request_head.h>
#include <sync_frame/internal/http2/stream.h>
#include <sync_frame/internal/serve/client_connection.h>
#include <sync_frame/internal/serve/serve_context.h>

namespace mt::detail::frame {

/// A client's HTTP/2 connection. To the dispatcher each stream is as a connection of HTTP/1.1 with one
/// request: closing it is a reset. connection.cpp has the requests, and connection_end.cpp the timeouts and
/// the end.
class Http2Connection final : public ClientConnection, public http2::Session, MemoryAccount {
 public:
  Http2Connection(const Binding& binding, ConnectionOwner& owner) noexcept
      : ClientConnection(binding), owner_(owner) {}

  [[nodiscard]] Result<void> open(Stream stream, std::string_view input);
  /// It cannot be handed over, so both endings are a graceful shutdown.
  void drain(Ending ending) override;
  void check_time(TimePoint time) override;
  void close() override;

  // For its streams.

  [[nodiscard]] const Router& router() const noexcept { return http().router; }
  /// Of the request that is beginning.
  [[nodiscard]] const RequestHead& head() const noexcept { return head_; }
  /// Queues a request for the dispatcher.
  void offer(HttpExchange& exchange) noexcept;
  void keep_text_of(HttpRequest& request) noexcept;
  void count_memory() noexcept;
  void recount(Exchange& exchange, std::size_t memory) noexcept override;
  void on_memory() noexcept override;
  std::string client_name() const override { return peer_.to_string(); }
  /// Whether the client may send, and whether the socket is too slow for what waits to leave.
  [[nodiscard]] bool has_credit() const noexcept { return !is_window_withheld_; }
  [[nodiscard]] bool is_busy() const noexcept { return socket().unsent() != 0; }

  MemoryUse stream_memory;
  HookList<BodyGrant, BodyGrant> grants;
  std::uint64_t large_input = 0;  ///< What has come on streams that needed more than their first window.

 private:
  enum class Phase : std::uint8_t { serving, warned, leaving, flushing, lingering, gone };

  const Endpoint& peer(const Exchange& /*exchange*/) const noexcept override { return peer_; }
  bool defer(Exchange& exchange, std::size_t expected) noexcept override;
  Result<void> wait_for_room(Exchange& exchange, std::size_t bytes, Deadline deadline) override;
  void close_after(Exchange& exchange) override;
  void read_on(Exchange& exchange) noexcept override { stream_of(exchange).read_on(); }
  void finish(std::unique_ptr<Exchange> finished) noexcept override;
  bool peer_closed(const Exchange& exchange) const noexcept override {
    return !stream_of(exchange).is_open();
  }

  void resume(RequestQueue& queue) noexcept override;
  Exchange* next_request() override;

  void on_attention() noexcept override;
  void on_sent() noexcept override;
  void on_warning_heard() override { leave(); }
  std::size_t allow_connection_window(std::size_t wanted) noexcept override;
  void on_request_begin() override;
  void on_request_field(std::string_view name, std::string_view value) override { head_.add(name, value); }
  void on_request(bool has_body, bool is_too_large) override;

  std::optional<std::uint64_t> progress() const noexcept override;
  void drop() override { close(); }

  [[nodiscard]] const HttpProtocol& http() const noexcept {
    return static_cast<const HttpProtocol&>(protocol);
  }
  [[nodiscard]] static Http2Stream& stream_of(const Exchange& exchange) noexcept {
    return *static_cast<const HttpExchange&>(exchange).stream;
  }
  void take_input();
  void retry_windows() noexcept;

  /// Sends the last GOAWAY.
  void leave() noexcept;
  [[gnu::cold]] void on_failure(const Error& why);
  void linger();
  void check_silence(TimePoint time);
  void check_age(TimePoint time);
  /// False if it has closed.
  [[nodiscard]] bool check_output(TimePoint time);

  ConnectionOwner& owner_;
  RequestHead head_;
  RequestQueue offered_;
  RequestQueue deferred_;
  std::size_t open_ = 0;            // With the dispatcher, though their streams may have been reset.
  std::uint32_t most_streams_ = 0;  // As the client was told, whatever a reload says.
  std::size_t request_memory_ = 0;
  std::uint64_t taken_ = 0;
  std::uint64_t traffic_ = 0;  // Bytes that were read, and that the kernel has taken.
  Phase phase_ = Phase::serving;
  bool needs_attention_ = true;
  bool is_window_withheld_ = false;
  bool may_have_memory_ = false;
  bool has_written_ = false;
  int undelivered_ = 0;  // What the kernel held for the client at the last check.
  double age_factor_ = 1;
  TimePoint opened_at_ = now();
  TimePoint active_at_ = opened_at_;  // When it last had a stream.
  TimePoint written_at_ = opened_at_;
  TimePoint phase_began_;
  TimePoint pinged_at_ = TimePoint::max();
  Endpoint peer_;
};

}  // namespace mt::detail::frame
