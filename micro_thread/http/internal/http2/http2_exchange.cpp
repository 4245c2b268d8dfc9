// One request and its response, on a stream of a shared connection.

#include <micro_thread/http/internal/body_relay.h>
#include <micro_thread/http/internal/exchange.h>
#include <micro_thread/http/internal/http2/http2_connection.h>
#include <micro_thread/http/internal/http2/request_fields.h>
#include <micro_thread/http/internal/http2/request_stream.h>
#include <micro_thread/net/tls_error.h>

namespace mt::detail::http {
namespace {

class StreamSink final : public Upload::Sink {
 public:
  explicit StreamSink(RequestStream& stream) noexcept : stream_(stream) {}

  Result<void> send(std::string_view slice, TimePoint deadline) override {
    return stream_.write(slice, deadline);
  }
  Result<void> end(TimePoint deadline) override { return stream_.write_end(deadline); }
  void abort() noexcept override { stream_.abort(Error(Errc::closed, "recv")); }

 private:
  RequestStream& stream_;
};

class Http2Exchange final : public Exchange<Http2Exchange> {
 public:
  Http2Exchange(Lease&& lease, const Call& call, TimePoint deadline) noexcept
      : Exchange(std::move(lease), call, deadline), stream_(peer()), was_kept_(connection().may_be_stale) {}
  ~Http2Exchange() override { abandon(); }

 private:
  friend Exchange;

  bool send_request(const Call& call, const Route& route) {
    const bool is_inline = call.stream == nullptr && call.body.size() <= largest_inline_body;
    const bool is_all = is_inline && call.body.empty();
    http2::ClientSession* session = connection().session_with_room();
    if (session == nullptr) return fail_unseen(http2::make_error(NGHTTP2_REFUSED_STREAM, "send"));
    if (call.stream != nullptr && !call.relay && !start_relay(call)) return false;
    relay_ = call.relay.get();
    if (is_inline && !is_all) {
      stream_.send(call.body);
      stream_.end();
    }
    using enum RequestStream::Body;
    const RequestStream::Body body = is_all ? none : is_inline ? given : written;
    if (const Result<void> started = stream_.start(*session, RequestFields(call, route).list(), body);
        !started) {
      return fail_unseen(started.error().with_step("send"));
    }
    return is_inline || start_upload(std::make_unique<StreamSink>(stream_), call);
  }

  bool start_relay(const Call& call) {
    auto relay = std::make_shared<BodyRelay>(call);
    if (const Result<void> started = relay->start(call.timing.deadline); !started)
      return fail(started.error(), Mishap::Kind::caller);
    call.relay = std::move(relay);
    return true;
  }

  bool read_head(const Call& call, Head& head) {
    if (!await(timing_, [&] { return stream_.has_head(); })) {
      if (stream_.was_shed() && mishap_->kind == Mishap::Kind::unseen) {
        mishap_->kind = Mishap::Kind::shed;
        mishap_->pause = connection().on_shed(++call.times_shed);
      }
      return false;
    }
    connection().on_answer();
    relay_ = nullptr;
    head = std::move(stream_.head());
    has_succeeded_ = head.status < 300;
    // Nobody will read until the upload has ended, and a server may read only as fast as it can reply.
    if (has_succeeded_ && upload_ && call.body_timing && !is_duplex_) stream_.read_ahead();
    decoder_.begin_unframed_body(head, stream_.has_ended() && !stream_.has_body_bytes());
    return true;
  }

  bool receive(const Timing& timing) {
    // Or a server that always has more could outlast the deadline.
    if (const Result<void> begun = begin_timed_wait(timing.deadline, "recv"); !begun)
      return fail_on_connection(with_peer(begun.error(), peer()));
    if (!await(timing, [&] { return stream_.has_body_bytes() || stream_.has_ended(); })) return false;
    pending_ = stream_.take_body_bytes();
    if (!pending_.empty()) return true;
    const Result<void> ended = decoder_.end_body();
    return ended || fail_on_response(ended.error());
  }

  /// What has come counts, even if the stream has failed since.
  template <class IsThere>
  bool await(const Timing& timing, IsThere is_there) {
    for (TimePoint until = timing.next(); !is_there();) {
      if (!stream_.is_open()) return fail_on_stream();
      const Result<void> woken = stream_.wait_for_input(until);
      if (woken) until = timing.next();
      if (!woken && !(woken.error() == Errc::timed_out && (is_there() || extend_wait(timing, until))))
        return fail_on_connection(woken.error());
    }
    return true;
  }

  void skip_body_if_it_is_here() const noexcept {}
  void on_upload_end(bool /*has_waited*/) const noexcept {}

  // After an early success, a reset would take back the end of the request.
  bool release() {
    if (has_succeeded_ && !await(timing_, [&] { return !stream_.is_open(); })) return false;
    abandon();
    return true;
  }

  // The reset comes first. The upload's end may park, and a head that counts as unsent would then leave.
  void abandon() noexcept {
    if (!lease_) return;
    stream_.reset();
    upload_.reset();
    lease_ = {};
  }

  bool fail_on_connection(const Error& error) {
    if (upload_ && upload_->has_given_up()) return fail_on_upload();
    const bool is_sending = !stream_.has_head() && (upload_ ? !upload_->is_whole() : stream_.unsent() != 0);
    return fail(is_sending ? error.with_step("send") : error, Mishap::Kind::connection);
  }

  bool fail_on_stream() {
    if (upload_ && upload_->has_given_up()) return fail_on_upload();
    const Error& failure = *stream_.failure();
    if (stream_.is_response_at_fault() || failure == Errc::too_large) return fail_on_response(failure);
    const bool is_reset = failure.step() == "stream";
    const Error error = is_reset ? failure.with_step("recv") : failure;
    const bool wants_http1 = http2::code_in(failure) == NGHTTP2_HTTP_1_1_REQUIRED;
    if (wants_http1) lease_.pool().fall_back();
    if (stream_.has_heard() || is_certificate_failure(error)) return fail(error, Mishap::Kind::connection);
    if (!failure.may_have_been_sent() || (wants_http1 && is_reset)) {
      if (!stream_.was_shed()) connection().retire();
      return fail_unseen(error);
    }
    if (was_kept_ && !is_reset) lease_.pool().close_idle();  // Whatever ended this one may have ended those.
    const bool is_stale = wants_http1 || (was_kept_ && !is_reset);
    return fail(error, is_stale && is_idempotent_ ? Mishap::Kind::stale : Mishap::Kind::connection);
  }

  bool fail_unseen(const Error& error) {
    const Result<void> rewinds = relay_ != nullptr ? relay_->check_rewind() : Result<void>();
    mishap_ = {with_peer(rewinds ? error : rewinds.error(), peer()).with_sent(false),
               rewinds ? Mishap::Kind::unseen : Mishap::Kind::caller};
    return false;
  }

  [[nodiscard]] bool was_sent() const noexcept { return stream_.was_sent(); }
  [[nodiscard]] Http2Connection& connection() const noexcept {
    return static_cast<Http2Connection&>(*lease_.shared());
  }
  [[nodiscard]] const Endpoint& peer() const noexcept { return connection().peer(); }

  RequestStream stream_;
  const BodyRelay* relay_ = nullptr;  // The call's, until the head has come.
  bool was_kept_;
  bool has_succeeded_ = false;
};

}  // namespace

std::optional<Mishap> Http2Connection::exchange(Lease&& lease, const Call& call,
                                                const std::shared_ptr<const Route>& route, TimePoint deadline,
                                                Answer& answer) {
  std::optional<Mishap> mishap = Http2Exchange::run(std::move(lease), call, route, deadline, answer);
  // The lease has ended, so this object may be gone. The next move notices a cancel or a deadline.
  if (mishap && mishap->pause != Duration()) (void)sleep_until(std::min(now() + mishap->pause, deadline));
  return mishap;
}

}  // namespace mt::detail::http
