#pragma once

#include <micro_thread/http/internal/exchange.h>

namespace mt::detail::http {

/// One HTTP/1.1 request and its response, on a leased connection. Only a whole, clean exchange gives that
/// back to its pool.
class Http1Exchange final : public Exchange<Http1Exchange> {
 public:
  Http1Exchange(Lease&& lease, const Call& call, TimePoint deadline) noexcept
      : Exchange(std::move(lease), call, deadline) {}

 private:
  friend Exchange;

  [[nodiscard]] bool send_request(const Call& call, const Route& route);
  [[nodiscard]] bool read_head(const Call& call, Head& head);
  void skip_body_if_it_is_here();
  void on_upload_end(bool has_waited) noexcept;
  [[nodiscard]] bool release() noexcept;
  void abandon() noexcept;

  [[nodiscard]] std::span<char> make_room();
  [[nodiscard]] bool receive(const Timing& timing);
  [[nodiscard]] bool take_in(const Result<std::size_t>& received, std::size_t room);
  [[nodiscard]] bool take_in_end();
  bool fail_on_connection(const Error& error);

  [[nodiscard]] bool was_sent() const noexcept { return was_sent_; }
  [[nodiscard]] Socket& socket() const noexcept { return lease_.connection()->socket; }
  [[nodiscard]] const Endpoint& peer() const noexcept { return socket().name(); }

  Buffer input_;  // `pending_` lies in it.
  std::size_t read_size_ = 4096;
  // The kernel reports a reset once. If it told the upload, the reader sees what looks like an orderly close.
  std::error_code taken_error_;
  bool keeps_alive_ = false;
  bool was_sent_ = false;
  bool has_heard_ = false;
};

/// As `Exchange::run`, in the version of the lease's connection.
[[nodiscard]] std::optional<Mishap> run_exchange(Lease&& lease, const Call& call,
                                                 const std::shared_ptr<const Route>& route,
                                                 TimePoint deadline, Answer& answer);

}  // namespace mt::detail::http
