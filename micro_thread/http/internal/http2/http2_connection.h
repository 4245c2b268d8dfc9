#pragma once

#include <micro_thread/http/detail/http2/client_session.h>
#include <micro_thread/http/internal/pool.h>

#include <random>

namespace mt::detail::http {

/// A pool's HTTP/2 connection. A detached micro-thread serves it, so it outlasts the client for as long as a
/// body is being read, and ends with the scheduler at the latest, after any shielded calls.
class Http2Connection final : public SharedConnection {
 public:
  /// The caller must give it to `Lease::adopt` before it parks. A keepalive PING has `user_timeout`.
  [[nodiscard]] static Result<boost::intrusive_ptr<SharedConnection>> start(Stream stream, Pool& pool,
                                                                            Duration user_timeout,
                                                                            Deadline deadline);

  [[nodiscard]] std::size_t capacity() const noexcept override {
    return session_ && session_->is_usable() ? session_->most_streams() : 0;
  }
  void retire() noexcept override {
    if (session_) session_->retire();
  }
  [[nodiscard]] std::optional<Mishap> exchange(Lease&& lease, const Call& call,
                                               const std::shared_ptr<const Route>& route, TimePoint deadline,
                                               Answer& answer) override;

  /// Null if it can take no stream now.
  [[nodiscard]] http2::ClientSession* session_with_room() noexcept {
    return session_ && session_->has_room() ? &*session_ : nullptr;
  }
  [[nodiscard]] const Endpoint& peer() const noexcept { return peer_; }

  /// The server has refused a call's stream for the `times`th time, with no GOAWAY. Gives how long that call
  /// should pause.
  [[nodiscard]] Duration on_shed(unsigned times) noexcept;
  void on_answer() noexcept { shedding_since_ = TimePoint::max(); }

 private:
  Http2Connection(Pool& pool, const Endpoint& peer, Duration user_timeout);
  void serve() noexcept;
  void on_change() noexcept;

  Endpoint peer_;
  TimePoint shedding_since_ = TimePoint::max();  // It has answered nothing since.
  std::minstd_rand jitter_;
  std::optional<http2::ClientSession> session_;  // None once it has closed.
};

}  // namespace mt::detail::http
