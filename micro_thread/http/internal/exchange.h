#pragma once

#include <micro_thread/http/internal/mishap.h>
#include <micro_thread/http/internal/pools.h>
#include <micro_thread/http/internal/redirect.h>
#include <micro_thread/http/internal/response_decoder.h>
#include <micro_thread/http/internal/upload.h>
#include <micro_thread/net/internal/address_text.h>
#include <micro_thread/sched/current.h>

namespace mt::detail::http {

/// The course of one request and its response, in any version of the protocol. `Version` derives from it, and
/// has these, of which each `bool` is false after a `fail`:
///
///     bool send_request(const Call&, const Route&);
///     bool read_head(const Call&, Head&);        // The final one.
///     bool receive(const Timing&);               // Adds to `pending_`, or ends the decoder's body.
///     void skip_body_if_it_is_here();
///     void on_upload_end(bool has_waited);
///     bool release();                            // Ends the lease, after a whole response.
///     void abandon();                            // Ends the upload and the lease, at any time.
///     bool fail_on_connection(const Error&);
///     bool was_sent();
///     const Endpoint& peer();
template <class Version>
class Exchange : public BodySource {
 public:
  /// Fills in `answer`, which must be new, or else says what went wrong. `deadline` is the try's.
  [[nodiscard]] static std::optional<Mishap> run(Lease&& lease, const Call& call,
                                                 const std::shared_ptr<const Route>& route,
                                                 TimePoint deadline, Answer& answer);

  [[nodiscard]] Result<std::string_view> read(Deadline deadline) final;

 protected:
  /// A socket takes a body of this size even if the server has stopped reading, and so does a stream's usual
  /// window. So nobody need watch for an early reply.
  static constexpr std::size_t largest_inline_body = std::size_t{32} * 1024;

  Exchange(Lease&& lease, const Call& call, TimePoint deadline) noexcept
      : lease_(std::move(lease)),
        decoder_(call.method == "HEAD" ? Parser::Kind::bodiless_response : Parser::Kind::response,
                 call.asks_for_gzip),
        timing_{deadline, call.timing.patience},
        is_idempotent_(call.is_idempotent),
        is_duplex_(call.is_duplex) {}

  [[nodiscard]] bool start_upload(std::unique_ptr<Upload::Sink> sink, const Call& call);
  /// After a wait for the response has timed out: false if it is over, and else it moves `until` on.
  [[nodiscard]] bool extend_wait(const Timing& timing, TimePoint& until) const noexcept;
  [[nodiscard]] bool end_upload(bool waits);
  [[nodiscard]] bool finish() { return end_upload(true) && self().release(); }

  bool fail(const Error& error, Mishap::Kind kind) noexcept {
    mishap_ = {error.with_sent(self().was_sent()), kind};
    return false;
  }
  bool fail_on_response(const Error& error) noexcept {
    return fail(with_peer(error, self().peer()), Mishap::Kind::response);
  }
  /// Only if the upload has given up.
  bool fail_on_upload() {
    upload_->finish();
    return fail(upload_->failure(),
                upload_->is_callers_fault() ? Mishap::Kind::caller : Mishap::Kind::connection);
  }

  Lease lease_;
  ResponseDecoder decoder_;
  Timing timing_;
  std::string_view pending_;  // What has been received, and the decoder has yet to take.
  std::optional<Mishap> mishap_;
  bool is_idempotent_;
  bool is_duplex_;
  bool was_refused_early_ = false;
  std::unique_ptr<Upload> upload_;  // After the lease, so that it ends before its connection.

 private:
  [[nodiscard]] Version& self() noexcept { return static_cast<Version&>(*this); }

  [[nodiscard]] bool take_head(const Call& call, mt::http::ResponseHead& head);
  [[nodiscard]] bool read_whole_body(std::uint64_t limit, std::string& body);
  [[nodiscard]] bool leave_body_to_caller(const Call& call);
  [[nodiscard]] bool read_piece(std::string_view& piece, const Timing& timing);
  [[nodiscard]] bool has_duplex_upload_left() const noexcept {
    return is_duplex_ && upload_ && !upload_->is_whole();
  }
  [[nodiscard]] bool await_duplex_upload(TimePoint deadline);

  std::uint64_t expected_size_ = 0;
  bool is_being_read_ = false;
};

template <class Version>
std::optional<Mishap> Exchange<Version>::run(Lease&& lease, const Call& call,
                                             const std::shared_ptr<const Route>& route, TimePoint deadline,
                                             Answer& answer) {
  auto exchange = std::make_unique<Version>(std::move(lease), call, deadline);
  mt::http::Response& response = answer.response;
  if (!exchange->send_request(call, *route) || !exchange->take_head(call, response)) return exchange->mishap_;
  if (response.status >= 300 && is_redirect_to_follow(call, response)) {
    answer.redirected_by = route;
    exchange->skip_body_if_it_is_here();
  } else if (call.body_timing && !is_server_failure(response.status)) {  // A retry may need the connection.
    if (!exchange->leave_body_to_caller(call)) return exchange->mishap_;
    answer.rest = std::move(exchange);
  } else if (!exchange->read_whole_body(call.whole_limit, response.body)) {
    return exchange->mishap_;
  }
  return std::nullopt;
}

template <class Version>
bool Exchange<Version>::start_upload(std::unique_ptr<Upload::Sink> sink, const Call& call) {
  auto upload = std::make_unique<Upload>(std::move(sink), call, timing_);
  if (const Result<void> started = upload->start(); !started)
    return fail(started.error(), Mishap::Kind::caller);
  upload_ = std::move(upload);
  return true;
}

template <class Version>
bool Exchange<Version>::take_head(const Call& call, mt::http::ResponseHead& head) {
  Head parsed;
  if (!self().read_head(call, parsed)) return false;
  expected_size_ = decoder_.has_ended() ? 0 : parsed.length.value_or(0);
  head.status = parsed.status;
  head.headers = std::move(parsed.fields);
  if (head.status < 300 || !upload_) return true;
  was_refused_early_ = true;
  return end_upload(false);
}

template <class Version>
bool Exchange<Version>::read_whole_body(std::uint64_t limit, std::string& body) {
  constexpr std::uint64_t largest_reservation = std::uint64_t{16} << 20U;
  if (const Result<void> fits = decoder_.limit_body(limit); !fits) return fail_on_response(fits.error());
  if (expected_size_ > pending_.size()) body.reserve(std::min(expected_size_, largest_reservation));
  for (std::string_view piece; lease_; body += piece) {
    if (!read_piece(piece, timing_)) return false;
  }
  return true;
}

template <class Version>
bool Exchange<Version>::leave_body_to_caller(const Call& call) {
  if (const Result<void> fits = decoder_.limit_body(call.streamed_limit); !fits)
    return fail_on_response(fits.error());
  timing_ = *call.body_timing;
  if (!is_duplex_ && !end_upload(true)) return false;
  return !decoder_.has_ended() || has_duplex_upload_left() || finish();
}

template <class Version>
Result<std::string_view> Exchange<Version>::read(Deadline deadline) {
  if (is_being_read_) return fail_fairly(Error(Errc::busy, "recv"));
  if (mishap_) return fail_fairly(mishap_->error);
  if (!lease_) return std::string_view();
  if (!lease_.pool().pools().is_on_its_scheduler()) return Error(Errc::wrong_scheduler, "recv");
  is_being_read_ = true;
  const std::unique_ptr<bool, void (*)(bool*)> reading(&is_being_read_, [](bool* flag) { *flag = false; });
  std::string_view piece;
  const Timing timing = deadline.is_never() ? timing_ : Timing{std::min(deadline.time(), timing_.deadline)};
  if (read_piece(piece, timing)) return piece;
  const Error error = mishap_->error;
  if (error == Errc::timed_out && !(upload_ && upload_->has_given_up()) && now() < timing_.deadline) {
    mishap_.reset();
  } else {
    self().abandon();
  }
  return error;
}

template <class Version>
bool Exchange<Version>::read_piece(std::string_view& piece, const Timing& timing) {
  while (true) {
    if (decoder_.is_compressed()) {  // A little input can keep it busy for long.
      if (const Result<void> begun = begin_timed_wait(timing.deadline, "decompress"); !begun)
        return self().fail_on_connection(begun.error());
    }
    const Result<std::string_view> decoded = decoder_.read_body(pending_);
    if (!decoded) return fail_on_response(decoded.error());
    piece = *decoded;
    if (decoder_.has_ended()) {
      if (!has_duplex_upload_left()) return finish();
      // The upload may be waiting for the caller to see the last piece.
      return !piece.empty() || (await_duplex_upload(timing.deadline) && finish());
    }
    if (!piece.empty()) return true;
    if (!self().receive(timing)) return false;
  }
}

// The server's silence counts only from the end of the upload, which times its own waits.
template <class Version>
bool Exchange<Version>::extend_wait(const Timing& timing, TimePoint& until) const noexcept {
  if (!upload_ || timing.patience == Duration::max()) return false;
  const TimePoint time = now();
  until = std::min(saturating_add(std::min(upload_->ended_at(), time), timing.patience), timing.deadline);
  return time < std::min(until, current_deadline().time());
}

// Only a deadline bounds this, as the upload times its own waits.
template <class Version>
bool Exchange<Version>::await_duplex_upload(TimePoint deadline) {
  if (const Result<void> ended = upload_->wait(deadline); !ended)
    return self().fail_on_connection(with_peer(ended.error().with_step("send"), self().peer()));
  upload_->finish();
  return upload_->is_whole() || self().fail_on_connection(upload_->failure());
}

// A server may accept a request before it has read it all, and still want the rest.
template <class Version>
bool Exchange<Version>::end_upload(bool waits) {
  if (!upload_) return true;
  waits ? upload_->finish() : upload_->stop();
  if (upload_->has_given_up()) return fail_on_upload();
  self().on_upload_end(waits);
  upload_.reset();
  return true;
}

}  // namespace mt::detail::http
