#include <sync_frame/internal/serve/exchange.h>

#include <sync_frame/internal/serve/protocol.h>
#include <sync_frame/internal/serve/serve_context.h>

namespace mt {

using detail::frame::Exchange;

namespace {

void check_worker(const Exchange& exchange) noexcept {
  if (exchange.channel->context->may_be_used_here()) return;
  (void)std::fputs("sync_frame: a Request was copied, closed or destroyed outside its worker\n", stderr);
  std::abort();
}

}  // namespace

detail::frame::ReplyChannel::ReplyChannel(Binding binding) noexcept
    : Binding(std::move(binding)), ordered(protocol.ordered) {}

std::unique_ptr<Exchange> detail::frame::ReplyChannel::return_address(const Exchange& /*request*/) {
  auto address = std::make_unique<Exchange>();
  address->channel = this;
  return address;
}

Result<void> Exchange::send(Buffer&& reply) {
  largest_reply = std::max(largest_reply, reply.size());
  // Once the worker has stopped, the protocol may be gone.
  Result<void> stamped =
      channel->context->has_stopped() ? Error(Errc::closed, "reply") : channel->protocol.stamp(*this, reply);
  return stamped ? channel->send(*this, std::move(reply)) : stamped;
}

Result<void> Exchange::answer(Buffer&& reply) {
  if (reply.empty()) return {};
  Result<void> sent = send(std::move(reply));
  return sent.failed_with(Errc::closed) ? Result<void>() : sent;
}

void Exchange::cancel_at_peer_close() noexcept {
  to_cancel = &detail::running_micro_thread();
  if (channel->peer_closed(*this)) detail::cancel_micro_thread(*to_cancel);
}

Request::Request(Exchange& exchange) noexcept : exchange_(&exchange) {
  check_worker(exchange);
  ++exchange.handles;
}

Request::Request(const Request& other) noexcept : Request(*other.exchange_) {}

Request& Request::operator=(Request other) noexcept {
  std::swap(exchange_, other.exchange_);
  return *this;
}

Request::~Request() {
  check_worker(*exchange_);
  if (--exchange_->handles != 0 || exchange_->state <= Exchange::State::deferred) return;
  const boost::intrusive_ptr<detail::frame::ReplyChannel> channel = exchange_->channel;
  if (!channel->context->has_stopped()) channel->context->admission.leave(*exchange_);
  if (exchange_->owes_reply) channel->close_after(*exchange_);
  exchange_->state = Exchange::State::finished;
  channel->finish(std::unique_ptr<Exchange>(exchange_));
}

std::string_view Request::bytes() const noexcept { return exchange_->bytes; }
std::string_view Request::body() const noexcept { return exchange_->body; }
const Endpoint& Request::peer() const noexcept { return exchange_->channel->peer(*exchange_); }
const std::shared_ptr<const TlsInfo>& Request::tls() const noexcept { return exchange_->channel->tls; }
std::uint64_t Request::id() const noexcept { return exchange_->id; }
Deadline Request::deadline() const noexcept { return exchange_->deadline; }

Result<void> Request::reply(std::string_view bytes, Deadline deadline) const {
  if (!exchange_->channel->context->may_be_used_here()) return Error(Errc::wrong_scheduler, "reply");
  const Request kept = *this;  // Another micro-thread may destroy this handle during the wait.
  Exchange& exchange = *exchange_;
  if (auto room = exchange.channel->wait_for_room(exchange, bytes.size(), deadline); !room) return room;
  if (exchange.replies == Exchange::Replies::refused)
    return Error(Errc::closed, "reply").with_reason("the request has had its refusal");
  Result<void> sent = exchange.send(Buffer(bytes));
  if (sent && !bytes.empty()) exchange.replies = Exchange::Replies::sent;
  return sent;
}

void Request::close_connection() const {
  check_worker(*exchange_);
  exchange_->channel->close_after(*exchange_);
}

bool Request::peer_closed() const noexcept { return exchange_->channel->peer_closed(*exchange_); }

Result<void> Request::wait_for_peer_close(Deadline deadline) const {
  constexpr const char* step = "wait for the client to close";
  if (!exchange_->channel->context->may_be_used_here()) return Error(Errc::wrong_scheduler, step);
  const boost::intrusive_ptr<detail::frame::ReplyChannel> channel = exchange_->channel;
  const Result<void> closed = channel->wait_for_peer_close(deadline);
  return closed ? closed : closed.error().with_step(step);
}

}  // namespace mt
