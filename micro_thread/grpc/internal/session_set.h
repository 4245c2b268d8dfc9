#pragma once

#include <micro_thread/client/internal/policy/back_off.h>
#include <micro_thread/grpc/internal/exchange.h>

namespace mt::detail::grpc {

/// It lives on the stack of the micro-thread that runs it.
struct Connection : Link<Connection> {
  explicit Connection(const Group& owner) noexcept
      : session(owner.session_options(owner.ping_complaints)),
        tls(owner.group.options.tls),
        ping_complaints(owner.ping_complaints) {}

  /// Whether streams, which may never end, have so many of its places that calls should not count on it.
  [[nodiscard]] bool is_held() const noexcept {
    return streams != 0 && 2 * streams >= session.most_streams();
  }

  http2::ClientSession session;
  TlsConnector tls;
  unsigned ping_complaints;
  std::size_t calls = 0;  ///< Unary ones.
  std::size_t streams = 0;
  bool has_answered = false;
  bool is_judged = false;  ///< Whether the back-off has learnt how it did.
  TimePoint opened;
};

/// The connections to one replica, and the exchanges that wait for one. session_set.cpp shares them out, and
/// dialling.cpp makes and runs them.
class SessionSet final : public Replica {
 public:
  SessionSet(Group& owner, const Target& its_target);

  [[nodiscard]] std::string_view authority() const noexcept { return authority_; }

  /// Sends it, or puts it in line, or turns it away.
  void start(Exchange& one, TimePoint time) noexcept;
  /// It has ended, on `connection` or in line. The connection's micro-thread then gives its place to the
  /// next.
  void release(Exchange& one, Connection* connection) noexcept {
    if (connection == nullptr) return leave_line(one);
    --(one.is_stream() ? connection->streams : connection->calls);
  }
  /// For a stream that has just ended here. It may unlink itself meanwhile.
  void move_soon(Exchange& one) noexcept { moving_.push_back(one); }
  /// For a stream in line that has no caller to look after it. They all `reconsider` until none is left.
  void watch_streams();
  /// Those that are open, and whatever waits in line.
  [[nodiscard]] std::size_t stream_load() noexcept;

  void on_reconfigured() noexcept override;
  void describe_connections(ReplicaStats& stats) noexcept override;

 private:
  using Line = List<Exchange, Exchange>;

  [[nodiscard]] bool is_anyone_waiting() const noexcept { return waiting_count_ != 0; }
  void leave_line(Exchange& one) noexcept;
  /// Sends as much of the lines as there is room for, and opens or retires connections to suit.
  void serve_lines() noexcept;
  void send_from(Line& line) noexcept;
  void turn_away_all(const Error& why) noexcept;
  void move_streams() noexcept;
  void reconsider_streams() noexcept;
  /// Null if it must wait.
  [[nodiscard]] Connection* find_connection(const Exchange& one) noexcept;
  void retire_surplus(bool even_if_busy) noexcept;
  [[nodiscard]] std::size_t usable_connections() noexcept;

  void start_dialling() noexcept;
  void keep_dialling() noexcept;
  [[nodiscard]] Result<void> connect(Connection& connection) noexcept;
  void serve(Connection& connection) noexcept;
  void on_change(Connection& connection) noexcept;

  Group& owner_;
  std::string authority_;
  List<Connection, Connection> connections_;
  // Streams have a line of their own, as `max_in_flight` does not hold them up.
  Line waiting_calls_;
  Line waiting_streams_;
  Line moving_;
  std::size_t waiting_count_ = 0;
  bool is_moving_ = false;
  bool is_watching_ = false;
  bool is_dialling_ = false;
  std::optional<Error> spawn_failure_;
  BackOff back_off_;
};

}  // namespace mt::detail::grpc
