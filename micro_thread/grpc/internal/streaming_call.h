#pragma once

#include <micro_thread/grpc/internal/exchange.h>
#include <micro_thread/span/detail/span_record.h>

#include <new>

namespace mt::detail::grpc {

/// What a StreamingCall's Exchange refers to, and so must be made first.
struct StreamingRequest {
  SetupPointer setup;
  Request request;
  mt::grpc::ReplyInfo heard{};
};

/// A call of which either side streams. streaming_call.cpp has what its user calls, and stream_placement.cpp
/// its replicas and its end.
///
/// It asks the call policy for replicas, but is no Try: how long it lasts says nothing about a server.
class StreamingCall final : public ClientStream, StreamingRequest, Exchange, Alarm {
 public:
  /// What it wrote is kept up to this size until the server answers, so that it can move.
  static constexpr std::size_t most_kept = std::size_t{256} * 1024;

  StreamingCall(const SetupPointer& its_setup, const Method& method, const mt::grpc::CallOptions& options);
  ~StreamingCall() override;
  /// One that is open on a scheduler that was abandoned, or is the parent process's, is never freed either.
  static void operator delete(StreamingCall* call, std::destroying_delete_t) noexcept;
  /// For a constructor that throws.
  [[gnu::noinline]] static void operator delete(void* memory) noexcept { ::operator delete(memory); }
  /// Inlined, GCC would take it for a mismatch.
  [[gnu::noinline]] static void* operator new(std::size_t size) { return ::operator new(size); }

  /// Parks until it has a connection. `only` is null if the client streams.
  [[nodiscard]] Result<void> open(const Message* only, Deadline deadline, const mt::grpc::Metadata& metadata);

  Result<void> write(const Message& message, Deadline deadline) override;
  void close_write() noexcept override;
  void set_compression(bool is_on) noexcept override { compresses_ = is_on && request.gzip; }
  Result<void> read(Message& into, Deadline deadline) override;
  Result<void> finish(Message& into, Deadline deadline) override;
  Result<void> status() const override;
  Result<void> wait_for_headers(Deadline deadline) override;
  const mt::grpc::ReplyInfo& info() const noexcept override { return heard; }
  void cancel() noexcept override;

 private:
  [[nodiscard]] Group& group() const noexcept { return *setup->group; }
  /// Whether it is open, on the caller's scheduler. It aborts if that is another one that still runs.
  [[nodiscard]] bool is_live() const noexcept;
  /// Starts each of the user's calls that may park.
  [[nodiscard]] Result<void> enter(const char* step, Deadline deadline) noexcept;
  /// Fails only if the wait does and the call goes on.
  [[nodiscard]] Result<void> wait(LocalCondition& condition, const char* step, Deadline deadline) noexcept;
  static void describe(const void* self, WaitText& text);
  [[nodiscard]] Result<void> read_next(Message& into, Deadline deadline);
  /// Ends the call for a message that cannot be read, even if the server has said OK.
  [[nodiscard]] Error fail_reading(const Error& why) noexcept;
  /// Once it has ended: its failure, or `Errc::end_of_stream`.
  [[nodiscard]] Error ending(const char* step) const noexcept;
  void queue(const OutgoingMessage& message);
  void stop_keeping() noexcept;

  [[nodiscard]] Result<void> prepare(const Message* only, const mt::grpc::Metadata& metadata);
  [[nodiscard]] Result<void> find_connection();
  [[nodiscard]] Balancer::Choice choose(std::span<const Replica* const> tried) noexcept;
  [[nodiscard]] Balancer::Choice choose_first() noexcept;
  [[nodiscard]] bool is_waiting() const noexcept { return !has_ended_ && !is_open(); }
  void place(Replica& replica) noexcept;
  void tell_health(Verdict verdict) noexcept;
  [[nodiscard]] Replica* choose_again(bool is_retry);
  /// Takes it back from the server, and ends it.
  void stop(const Error& why) noexcept;
  void settle(const std::optional<Error>& failure, bool is_answer = false) noexcept;

  void end_sending(const std::optional<Error>& failure) noexcept;

  bool is_wanted(TimePoint time) const noexcept override { return time < due_; }
  void move() noexcept override;
  /// Leaves the line of a stalled replica.
  void reconsider() override;
  void on_placed() noexcept override;
  void on_head() noexcept override;
  void on_messages() noexcept override;
  void on_output() override;
  void on_end(Verdict verdict) noexcept override;

  std::string key_;
  TimePoint due_ = TimePoint::max();
  ReplicaPointer chosen_;
  TimePoint placed_at_;
  SpanPointer span_;  // Of its sending to `chosen_`.
  std::vector<const Replica*> tried_;
  std::vector<ReplicaPointer> tried_owners_;  // So that no new replica gets the address of one of those.
  std::size_t retries_ = 0;
  std::size_t redials_ = 0;
  Buffer kept_;
  bool can_move_ = true;
  bool was_seen_ = false;  // By some server, in an earlier try.
  bool compresses_;
  bool has_headers_ = false;
  bool has_closed_write_ = false;
  bool is_reading_ = false;
  bool has_ended_ = false;
  std::optional<Error> outcome_;       // Once it has ended; empty for OK.
  std::optional<Error> read_failure_;  // Of the latest read, if the call went on.
  LocalCondition changed_;
  LocalCondition has_room_;
};

}  // namespace mt::detail::grpc
