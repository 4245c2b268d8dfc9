// An HTTP/1.1 exchange's request and its end. http1_exchange_io.cpp has its reads and its failures.

#include <micro_thread/http/internal/http1_exchange.h>

#include <micro_thread/http/internal/request_head.h>
#include <micro_thread/net/internal/socket_ops.h>

#include <charconv>

namespace mt::detail::http {
namespace {

constexpr std::uint64_t most_skipped = std::uint64_t{64} * 1024;

class SocketSink final : public Upload::Sink {
 public:
  SocketSink(Socket& socket, bool is_chunked) noexcept : socket_(socket), is_chunked_(is_chunked) {}

  Result<void> send(std::string_view slice, TimePoint deadline) override {
    if (!is_chunked_) return write_all(socket_, slice, deadline);
    std::array<char, 8> digits{};
    chunk_.clear();
    chunk_.append({digits.begin(), std::to_chars(digits.begin(), digits.end(), slice.size(), 16).ptr});
    for (const std::string_view part : {std::string_view("\r\n"), slice, std::string_view("\r\n")})
      chunk_.append(part);
    return write_all(socket_, chunk_, deadline);
  }
  Result<void> end(TimePoint deadline) override {
    return is_chunked_ ? write_all(socket_, "0\r\n\r\n", deadline) : Result<void>();
  }
  void abort() noexcept override { ::shutdown(socket_.fd(), SHUT_RDWR); }

 private:
  Socket& socket_;
  bool is_chunked_;
  Buffer chunk_;
};

}  // namespace

std::optional<Mishap> run_exchange(Lease&& lease, const Call& call, const std::shared_ptr<const Route>& route,
                                   TimePoint deadline, Answer& answer) {
  if (SharedConnection* shared = lease.shared())
    return shared->exchange(std::move(lease), call, route, deadline, answer);
  return Http1Exchange::run(std::move(lease), call, route, deadline, answer);
}

bool Http1Exchange::send_request(const Call& call, const Route& route) {
  const bool is_inline = call.stream == nullptr && call.body.size() <= largest_inline_body;
  Buffer request;
  keeps_alive_ = write_request_head(call, route, is_inline ? call.body.size() : 0, request);
  if (is_inline) {
    if (!call.body.empty()) request.append(call.body);
    const std::span<char> room = make_room();
    const Result<std::size_t> received = write_then_read(socket(), request, room, timing_.next());
    was_sent_ = received || received.error().may_have_been_sent();
    return take_in(received, room.size());
  }
  const Result<void> sent = write_all(socket(), request, timing_.next());
  was_sent_ = sent || sent.error().may_have_been_sent();
  if (!sent) return fail_on_connection(sent.error());
  return start_upload(std::make_unique<SocketSink>(socket(), !call.length), call);
}

bool Http1Exchange::read_head(const Call& call, Head& head) {
  while (true) {
    const Result<bool> is_whole = decoder_.read_head(pending_, head);
    if (!is_whole) return fail_on_response(is_whole.error());
    if (*is_whole) break;
    if (!receive(timing_)) return false;
  }
  // The server gave up on an idle connection, and said so as the request was on its way.
  if (head.status == 408 && lease_.connection()->may_be_stale && call.is_idempotent)
    return fail(socket().error(Errc::end_of_stream, "recv"), Mishap::Kind::stale);
  keeps_alive_ = keeps_alive_ && head.keep_alive && head.status != 408;
  return true;
}

// To wait for the rest could take longer than a new connection does.
void Http1Exchange::skip_body_if_it_is_here() {
  Result<std::string_view> piece =
      decoder_.limit_body(most_skipped).map([] { return std::string_view("."); });
  while (piece && !piece->empty()) piece = decoder_.read_body(pending_);
  if (piece && decoder_.has_ended()) (void)finish();
}

void Http1Exchange::on_upload_end(bool has_waited) noexcept {
  // A broken pipe only means that the server's orderly close came first.
  if (has_waited && !upload_->is_whole() && upload_->failure() != std::errc::broken_pipe)
    taken_error_ = upload_->failure().code();
  keeps_alive_ = keeps_alive_ && upload_->is_whole();
}

bool Http1Exchange::release() noexcept {
  if (keeps_alive_ && pending_.empty()) {
    lease_.give_back();
  } else {
    lease_ = {};
  }
  return true;
}

void Http1Exchange::abandon() noexcept {
  upload_.reset();
  lease_ = {};
}

}  // namespace mt::detail::http
