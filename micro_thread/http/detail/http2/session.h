#pragma once

#include <micro_thread/http/detail/http2/errors.h>
#include <micro_thread/http/detail/http2/stream.h>
#include <micro_thread/net/buffered_stream.h>

namespace mt::detail::http2 {

/// What a client sends first.
inline constexpr std::string_view preface = NGHTTP2_CLIENT_MAGIC;

/// One HTTP/2 connection, on either side: nghttp2 over a BufferedStream. It has no micro-thread, and none of
/// its calls parks. All that its streams send in one round leaves in one send. session.cpp has its life,
/// input.cpp and output.cpp its frames, and engine.cpp nghttp2's set-up.
class Session : BufferedStream::Observer {
 public:
  struct Options {
    bool is_server = false;
    std::uint32_t most_streams = 0;  ///< That a server's peer may open.
    /// Of one header block, as SETTINGS_MAX_HEADER_LIST_SIZE counts it.
    std::uint32_t most_header_bytes = 64 * 1024;
  };

  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// From `open` to `close`. Most other functions may only be called in between.
  [[nodiscard]] bool is_open() const noexcept { return engine_ != nullptr; }
  [[nodiscard]] std::size_t stream_count() const noexcept { return stream_count_; }
  [[nodiscard]] BufferedStream& socket() noexcept { return *socket_; }
  [[nodiscard]] const BufferedStream& socket() const noexcept { return *socket_; }
  /// What nghttp2 holds.
  [[nodiscard]] std::size_t engine_memory() const noexcept { return engine_memory_; }

  /// The largest header block that the peer says it takes.
  [[nodiscard]] std::size_t peer_header_limit() const noexcept;

  /// A server's head for `stream`. If it `is_all`, it ends the stream.
  void respond(Stream& stream, const FieldList& head, bool is_all) noexcept;
  /// A 1xx head before that.
  void inform(Stream& stream, const FieldList& head) noexcept;

 protected:
  Session() noexcept;
  /// The derived class must `close` it first, as that has events.
  ~Session();

  /// `input` is what was read from `stream` earlier.
  [[nodiscard]] Result<void> open(mt::Stream stream, std::string_view input, const Options& options);
  /// Deals with the input that has come, and asks for more. After an Error, `flush` and `close` remain.
  [[nodiscard]] Result<void> receive();
  /// Writes what it can now, rather than when the round ends.
  void flush() noexcept;
  /// Closes the streams with `why`, and sends nothing for that.
  void end_streams(const Error& why) noexcept;
  /// The same, and closes the socket.
  void close(const Error& why) noexcept;
  /// Whether a GOAWAY has ended it: no stream is left, none can come, and all has gone to the socket.
  [[nodiscard]] bool is_finished() const noexcept;

  /// Opens a client's stream. Fails, with nothing sent, if the ids have run out.
  [[nodiscard]] Result<void> request(Stream& stream, const FieldList& head, bool is_all) noexcept;
  /// Opens a server's stream, from `on_request`.
  void accept(Stream& stream) noexcept;

  void ping() noexcept;
  /// A GOAWAY that leaves the streams that are on their way alone, and then two PINGs, one after the other.
  void warn_of_shutdown() noexcept;
  /// The last GOAWAY. A stream that comes afterwards is refused.
  void go_away(std::uint32_t code = NGHTTP2_NO_ERROR) noexcept;
  /// Asks `allow_connection_window` again.
  void top_up() noexcept;

  [[nodiscard]] nghttp2_session& engine() const noexcept { return *engine_; }
  [[nodiscard]] List<Stream, Stream>& streams() noexcept { return streams_; }
  /// When any input last came.
  [[nodiscard]] TimePoint last_heard() const noexcept { return last_heard_; }
  /// Whether any has come since this was last asked.
  [[nodiscard]] bool take_sign_of_life() noexcept { return std::exchange(has_sign_of_life_, false); }
  /// Whether any DATA has left since this was last asked.
  [[nodiscard]] bool take_sign_of_sending() noexcept { return std::exchange(has_sent_data_, false); }
  [[nodiscard]] std::uint64_t bytes_written() const noexcept { return bytes_written_; }
  [[nodiscard]] Duration round_trip() const noexcept { return round_trip_; }
  [[nodiscard]] bool has_peer_settings() const noexcept { return has_peer_settings_; }
  /// Whether a HEADERS or DATA frame has come since the latest `ping`.
  [[nodiscard]] bool has_had_data() const noexcept { return has_had_data_; }
  [[nodiscard]] static TimePoint opened_at(const Stream& stream) noexcept { return stream.window_.topped_up; }

  // The rules for a Stream's events hold for these too.

  /// It is time to `receive`, or it may have finished.
  virtual void on_attention() noexcept = 0;
  /// The socket has taken some output.
  virtual void on_sent() noexcept {}
  /// A stream has closed, after its own `on_close`.
  virtual void on_stream_gone() noexcept {}
  /// A stream is about to be reset by its owner.
  virtual void on_abandoned(const Stream& /*stream*/) noexcept {}
  virtual void on_goaway(std::uint32_t /*code*/, std::string_view /*debug_text*/) {}
  /// The PINGs of `warn_of_shutdown` have been answered, so no more streams are on their way.
  virtual void on_warning_heard() {}
  [[nodiscard]] virtual std::size_t allow_connection_window(std::size_t wanted) noexcept { return wanted; }
  /// A server's: a head begins, has a field, and ends. The last must `accept` it, or else it is refused.
  virtual void on_request_begin() {}
  virtual void on_request_field(std::string_view /*name*/, std::string_view /*value*/) {}
  virtual void on_request(bool /*has_body*/, bool /*is_too_large*/) {}

 private:
  friend class Stream;
  friend struct Callbacks;
  class Flusher;

  void on_input() noexcept override;
  void on_output() noexcept override;

  /// Takes the result of a submission to nghttp2, and sees that it leaves.
  void check(int result) noexcept {
    if (result < NGHTTP2_ERR_FATAL) fail(result);
    if (!will_flush_) flush_soon();
  }
  void flush_soon() noexcept;
  void write_frames();
  [[nodiscard]] bool resume_waiting_streams() noexcept;
  [[gnu::cold]] void fail(int result) noexcept;
  void attach(Stream& stream, std::int32_t id) noexcept;
  void detach(Stream& stream) noexcept;
  [[nodiscard]] bool is_window_limited(const Window& window) const noexcept;
  void give_credit(std::int32_t id, Window& window, std::size_t unread) noexcept;

  nghttp2_session* engine_ = nullptr;
  std::optional<BufferedStream> socket_;
  std::unique_ptr<Flusher> flusher_;
  Options options_;
  List<Stream, Stream> streams_;
  List<Stream, Window> waiting_for_turn_;
  std::size_t stream_count_ = 0;
  std::size_t engine_memory_ = 0;
  Buffer frames_;  // Of the flush that is under way.
  std::size_t usual_flush_ = 0;
  std::uint64_t bytes_written_ = 0;

  // The header block that is arriving.
  Stream* block_stream_ = nullptr;
  std::int32_t request_id_ = 0;  // Zero unless it is a request's head.
  std::size_t block_bytes_ = 0;

  Window window_;
  std::size_t growth_ = 0;          // Of its streams' windows, together.
  std::size_t learned_window_ = 0;  // What a stream last grew to, so that the next gets there at once.
  std::int32_t last_id_ = 0;        // Of the latest request that has left, or has been accepted.
  TimePoint last_heard_;
  TimePoint settings_sent_at_;
  Duration round_trip_ = Duration::max() / 4;  // Until it is known.
  bool will_flush_ = false;
  bool is_output_blocked_ = false;
  bool has_paused_ = false;
  bool is_input_paused_ = false;
  bool has_peer_settings_ = false;
  bool has_had_data_ = true;
  bool has_sign_of_life_ = false;
  bool has_sent_data_ = false;
  bool has_gone_away_ = false;
  std::optional<Error> failure_;
  std::optional<Error> farewell_;  // What a GOAWAY has said, to explain the close that follows.
};

}  // namespace mt::detail::http2
