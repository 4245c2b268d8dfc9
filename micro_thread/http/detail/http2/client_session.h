#pragma once

#include <micro_thread/base/function_ref.h>
#include <micro_thread/http/detail/http2/session.h>
#include <micro_thread/sched/detail/local_condition.h>

namespace mt::detail::http2 {

/// A client's connection. One micro-thread runs it, while any others of its scheduler start streams.
///
/// It finds out a dead connection by PING. Servers of gRPC end a connection at the third PING that follows
/// within five minutes of another with no data between. So apart from `keepalive` it sends only two in one
/// silence: when a new stream has heard nothing for a while, or has been given up with nothing heard.
/// Those two only retire it, as a server that is merely busy answers none either.
class ClientSession final : public Session {
 public:
  struct Options {
    /// While it has streams, it pings after this much silence.
    Duration keepalive = std::chrono::seconds(310);
    /// It fails if that silence lasts this much longer. It takes no new streams much sooner.
    Duration keepalive_timeout = std::chrono::seconds(20);
    /// It ends after this long with no stream.
    Duration idle_timeout = Duration::max();
    /// Of those that a doubt causes. Lower it for a server that has complained.
    unsigned most_pings_in_silence = 2;
    std::uint32_t most_header_bytes = 64 * 1024;
    std::int32_t first_stream_id = 1;  ///< Tests raise it, to see the ids run out.
  };

  explicit ClientSession(const Options& options) noexcept : options_(options) {}
  ClientSession(const ClientSession&) = delete;
  ClientSession& operator=(const ClientSession&) = delete;
  ~ClientSession() {
    is_retired_ = true;
    close(Error(Errc::closed, "call"));
  }

  [[nodiscard]] Result<void> open(mt::Stream stream);
  /// Parks until the server's SETTINGS have come, which shows that it speaks HTTP/2 and gives its limits.
  /// It may be left out. Call it before `run`.
  [[nodiscard]] Result<void> wait_for_settings(Deadline deadline);
  /// Serves the connection until it has ended, and closes it and its streams. It fails unless the end was
  /// orderly. Its streams never get `Errc::end_of_stream`. `on_change` runs in the caller whenever `has_room`
  /// or `is_usable` may have changed. It may start streams, but must not park.
  [[nodiscard]] Result<void> run(FunctionRef<void()> on_change) {
    return run(on_change, [] { return false; });
  }
  /// The same, but it outlasts a cancel for as long as it `is_needed`.
  [[nodiscard]] Result<void> run(FunctionRef<void()> on_change, FunctionRef<bool()> is_needed);

  /// False for good once either side is ending it, its ids have run out, or it seems dead.
  [[nodiscard]] bool is_usable() const noexcept { return !is_retired_ && is_open(); }
  /// Whether it is usable, and the server allows one more stream.
  [[nodiscard]] bool has_room() const noexcept { return is_usable() && stream_count() < most_streams_; }
  /// How many streams the server allows at once.
  [[nodiscard]] std::size_t most_streams() const noexcept { return most_streams_; }
  /// Only if it `has_room`. Give `stream` its body first, unless the head `is_all`. An Error is one that
  /// another connection would not give.
  [[nodiscard]] Result<void> start(Stream& stream, const FieldList& head, bool is_all) noexcept;
  /// It takes no more streams, and ends when those that it has do.
  void retire() noexcept;
  /// Whether the server's kernel has yet to acknowledge any output. It makes a system call.
  [[nodiscard]] bool has_output_under_way() const noexcept;
  /// The server wants what has been written so far. If `run` ends soon, it first waits for the server to
  /// close.
  void deliver_before_closing() noexcept;
  /// Takes the times and the number of pings from `options`.
  void reconfigure(const Options& options) noexcept;

  [[nodiscard]] bool was_told_to_go_away() const noexcept { return was_told_to_go_away_; }
  [[nodiscard]] bool was_told_too_many_pings() const noexcept { return was_told_too_many_pings_; }
  [[nodiscard]] bool was_told_to_use_http1() const noexcept { return was_told_to_use_http1_; }

 private:
  void on_attention() noexcept override;
  void on_sent() noexcept override;
  void on_stream_gone() noexcept override;
  void on_abandoned(const Stream& stream) noexcept override;
  void on_goaway(std::uint32_t code, std::string_view debug_text) override;

  [[nodiscard]] Result<void> take_input();
  [[nodiscard]] Result<void> serve(FunctionRef<void()> on_change, FunctionRef<bool()> is_needed);
  void linger();
  /// Pings and gives up as is due. Gives when to ask again.
  [[nodiscard]] Result<TimePoint> watch();
  [[nodiscard]] Result<TimePoint> await_answer(TimePoint time);

  Options options_;
  std::size_t most_streams_ = 100;  // RFC 9113 advises servers to allow at least that.
  std::size_t ids_left_ = 0;
  LocalCondition attention_;
  bool needs_attention_ = true;
  bool is_receiving_ = false;
  bool is_retired_ = false;
  bool is_lingering_ = false;
  bool was_told_to_go_away_ = false;
  bool was_told_too_many_pings_ = false;
  bool was_told_to_use_http1_ = false;
  bool was_abandoned_in_silence_ = false;
  unsigned pings_in_silence_ = 0;
  TimePoint unheard_since_ = TimePoint::max();  // When the first stream began that has heard nothing.
  TimePoint pinged_at_ = TimePoint::max();      // Of a PING that awaits its answer.
  TimePoint busy_since_;                        // It has had streams ever since.
  TimePoint must_deliver_since_ = TimePoint::min();
  TimePoint last_used_;
  TimePoint next_watch_ = TimePoint::min();
};

}  // namespace mt::detail::http2
