#pragma once

#include <sync_frame/internal/serve/client_connection.h>
#include <sync_frame/internal/serve/protocol.h>
#include <sync_frame/internal/serve/serve_context.h>

namespace mt::detail::frame {

/// A client's stream: it cuts requests from the input as far as the limits allow, and puts their replies in
/// order. connection.cpp has the requests, connection_replies.cpp the replies, and
/// connection_end.cpp the timeouts and the end.
class Connection final : public ClientConnection, MemoryAccount, BufferedStream::Observer {
 public:
  Connection(Binding binding, ConnectionOwner& owner, const std::string& listener);

  [[nodiscard]] Result<void> open(Stream stream, std::string_view input);
  /// If it is to close, its requests include all that have begun to arrive. One with TLS cannot be handed
  /// over: it serves on until its client leaves, or it is told to close.
  void drain(Ending ending) override;
  void check_time(TimePoint time) override;
  void close() override { leave(std::nullopt); }
  bool is_deserted() const noexcept override { return peer_closed_ && !exchanges_.empty(); }

 private:
  enum class Phase : std::uint8_t { serving, moving, finishing, closing, lingering, gone };
  enum class Wait : std::uint8_t { none, idle, read, write, linger };

  const Endpoint& peer(const Exchange& /*exchange*/) const noexcept override { return peer_; }
  Endpoint local(const Exchange& /*exchange*/) override {
    return stream_ ? stream_->stream().local() : Endpoint();
  }
  bool defer(Exchange& exchange, std::size_t expected) noexcept override;
  Result<void> wait_for_room(Exchange& exchange, std::size_t bytes, Deadline deadline) override;
  Result<void> send(Exchange& exchange, Buffer&& bytes) override;
  void close_after(Exchange& exchange) override;
  bool ends_with(const Exchange& exchange) const noexcept override;
  void read_on(Exchange& /*exchange*/) noexcept override {
    if (stream_) schedule();
  }
  void recount(Exchange& exchange, std::size_t memory) noexcept override;
  void finish(std::unique_ptr<Exchange> finished) noexcept override;
  bool peer_closed(const Exchange& /*exchange*/) const noexcept override { return peer_closed_; }
  Result<void> wait_for_peer_close(Deadline deadline) override { return peer_close_.wait(deadline); }

  void resume(RequestQueue& queue) noexcept override;
  Exchange* next_request() override;

  void on_input() noexcept override;
  void on_output() noexcept override;

  void on_memory() noexcept override { schedule(); }
  std::optional<std::uint64_t> progress() const noexcept override;
  void drop() override;
  std::string client_name() const override { return peer_.to_string(); }

  void schedule() noexcept { context->ready.add(*this); }
  [[nodiscard]] Exchange* cut_request();
  /// After input has gone to a request that started without its body: whether that needs no more for now.
  [[nodiscard]] bool has_fed_enough() noexcept;
  [[gnu::cold]] void on_bad_input(const Error& why);
  [[nodiscard]] bool has_memory() noexcept;
  [[nodiscard]] Result<std::unique_ptr<Exchange>> parse();
  /// Null if the protocol has answered it.
  Exchange* take(std::unique_ptr<Exchange> taken);
  void write(Buffer&& bytes);
  [[nodiscard]] Buffer take_held(Exchange& exchange) noexcept;
  void forget(std::unique_ptr<Exchange> exchange) noexcept;
  void on_progress() noexcept;
  void count_memory() noexcept;

  void give_up_reading(bool timed_out);
  void look_for_peer_close();
  void on_peer_close() noexcept;
  void on_read_timeout();
  void end();
  /// For a connection whose last reply has just been written. False if it must end the usual way.
  [[nodiscard]] bool close_with_reply();
  [[gnu::cold]] void become_http2();
  void leave(std::optional<PassedConnection> moved);

  [[nodiscard]] bool wants_requests() const noexcept;
  [[nodiscard]] bool is_full() const noexcept;
  [[nodiscard]] bool is_next(const Exchange& exchange) const noexcept;
  [[nodiscard]] bool has_room(const Exchange& exchange) const noexcept;
  [[nodiscard]] bool must_wait(const Exchange& exchange) const noexcept;
  [[nodiscard]] bool has_part_of_a_request() const noexcept;
  [[nodiscard]] std::size_t unparsed_bytes() noexcept;
  [[nodiscard]] Wait current_wait() const noexcept;

  std::optional<BufferedStream> stream_;  // Empty once it is gone.
  std::unique_ptr<Parser> parser_;
  // In order of arrival. A finished one stays until its replies can go.
  HookList<Exchange, ReplyChannel> exchanges_;
  RequestQueue deferred_;
  std::size_t open_ = 0;
  std::size_t input_bytes_ = 0;
  std::size_t held_bytes_ = 0;
  std::size_t owed_bytes_ = 0;  // While finishing: input that came before the drain, and is not consumed.
  std::uint64_t taken_ = 0;
  std::uint64_t last_answered_ = UINT64_MAX;  // The place after which replies would be misread.
  TimePoint arrival_ = now();
  Phase phase_ = Phase::serving;
  bool held_back_ = false;  // Whether a limit has stopped the reading.
  bool ends_at_next_request_ = false;
  bool client_is_done_ = false;  // It has said that it will send nothing more.
  bool has_cut_ = false;         // Since the dispatcher last came.

  std::size_t request_memory_ = 0;
  std::size_t reply_memory_ = 0;  // Of replies that wait for their turn, or for room.
  std::uint64_t traffic_ = 0;     // Bytes parsed, and bytes written to the stream.

  Wait wait_ = Wait::none;
  bool read_progress_ = false;
  bool write_progress_ = false;
  bool had_grace_ = false;
  std::atomic<bool> peer_closed_{false};
  int undelivered_ = 0;  // What the kernel held for the client at the last check.
  TimePoint waiting_since_;

  unsigned room_waiters_ = 0;
  Event room_;
  Event peer_close_;
  ConnectionOwner& owner_;
  const std::string& listener_;
  Endpoint peer_;
};

}  // namespace mt::detail::frame
