#pragma once

#include <micro_thread/http/detail/http2/session.h>
#include <micro_thread/sched/detail/local_condition.h>
#include <sync_frame/internal/http/http_exchange.h>

namespace mt::detail::frame {

class BodyGrant;
class Http2Connection;

/// HTTP/2's half of an exchange, which derives from it too. The exchange goes once its stream has closed and
/// the dispatcher is done with it, in either order.
class Http2Stream : public http2::Stream {
 public:
  /// The exchange has its head and its channel. It must be started or answered, now or as its body arrives.
  virtual void begin(bool has_body) = 0;
  /// Ends a request whose body will not come, or that has no place. `why` is an `http::error`.
  virtual void reject(const Error& why) = 0;

  /// Parks while too much is unsent. Fails with `Errc::closed` once the client has left.
  [[nodiscard]] Result<void> wait_for_room(Deadline deadline);
  /// Applies `timeouts.read` and `timeouts.write`. It may destroy the exchange.
  void check_time(TimePoint time, bool others_move);
  /// Resets it, with what follows any other close.
  void abort(std::uint32_t code) noexcept;
  /// What its reader wants has changed.
  virtual void read_on() noexcept = 0;
  /// Brings its part of the connection's memory up to date.
  void count_memory() noexcept;
  [[nodiscard]] bool has_counted_input() const noexcept { return counted_input_ != 0; }
  /// The dispatcher is done with it, while its response has yet to leave.
  void drop_request() noexcept;
  /// There may be memory for it now.
  void retry_window() noexcept;
  /// Frees the exchange.
  void destroy() noexcept;

  HttpExchange& exchange;

 protected:
  Http2Stream(HttpExchange& its_exchange, Http2Connection& connection) noexcept;
  ~Http2Stream();

  /// Gives the exchange to the dispatcher, unless it has been already.
  void start() noexcept;
  [[nodiscard]] bool has_started() const noexcept { return has_started_; }
  /// For a request that is answered with no handler.
  void end_unstarted() noexcept;
  [[nodiscard]] std::size_t counted_output() const noexcept { return counted_output_; }
  /// Counts its memory after output from a handler, which may close the greediest connections.
  void count_output();
  /// How much memory it may take ahead of the bytes that are to come.
  [[nodiscard]] std::size_t most_spare() const noexcept;
  void note_progress() noexcept { has_progressed_ = true; }
  /// For each piece of its body.
  void note_input(std::size_t bytes) noexcept;

  struct Input {
    std::size_t held = 0;
    std::size_t spare = 0;  ///< The part of that which has yet to be filled.
    /// The rest of a body or a message that is gathered whole; zero if it is taken as it comes.
    std::uint64_t to_come = 0;
    bool is_awaited = false;  ///< Whether `timeouts.read` applies now.

    [[nodiscard]] bool has_room_for_the_rest() const noexcept { return to_come != 0 && to_come <= spare; }
  };
  [[nodiscard]] virtual Input input() const noexcept = 0;
  /// Whether its client may leave output unread for as long as it likes.
  [[nodiscard]] virtual bool is_patient() const noexcept { return false; }
  /// It has closed, and its exchange lives on.
  virtual void on_client_gone() noexcept = 0;

  Http2Connection& connection_;

 private:
  friend class BodyGrant;

  void on_output() final;
  std::size_t allow_window(std::size_t wanted) noexcept final;
  void on_window() noexcept final { count_memory(); }
  void on_close(const Error* why) noexcept final;

  LocalCondition room_;
  std::unique_ptr<BodyGrant> grant_;  // Only when memory is short.
  std::size_t counted_input_ = 0;
  std::size_t counted_output_ = 0;
  TimePoint waiting_since_;
  bool has_progressed_ = true;
  bool has_started_ = false;
  bool is_large_ = false;
};

/// Adds a handler's headers, but for those that HTTP/2 forbids or the frame sets. Fails for a malformed one.
[[nodiscard]] Result<void> add_fields(const HttpFields& headers, http2::FieldList& fields);

}  // namespace mt::detail::frame
