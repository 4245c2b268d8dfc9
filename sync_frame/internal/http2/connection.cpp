// An HTTP/2 connection's requests.

#include <sync_frame/internal/http2/connection.h>

#include <sync_frame/internal/http2/route_stream.h>

namespace mt::detail::frame {
namespace {

constexpr std::size_t most_spare_heads = 1024;
constexpr std::size_t largest_spare_head = 2048;
constexpr std::size_t connection_window_when_tight = std::size_t{256} * 1024;

}  // namespace

Result<void> Http2Connection::open(Stream stream, std::string_view input) {
  peer_ = stream.peer();
  tls = stream.tls();
  // From 0.9 to 1.1, so that connections that began together do not all end together.
  age_factor_ = 0.9 + (0.2 * std::fmod(0.618 * static_cast<double>(++context->http2_connections), 1.0));
  most_streams_ = static_cast<std::uint32_t>(context->config->limits.pipeline);
  context->spare_heads.reserve(most_spare_heads);
  if (auto opened =
          Session::open(std::move(stream), input, {.is_server = true, .most_streams = most_streams_});
      !opened) {
    return opened;
  }
  context->memory.open(*this);
  on_attention();
  return {};
}

void Http2Connection::on_attention() noexcept {
  needs_attention_ = true;
  context->ready.add(*this);
}

void Http2Connection::on_memory() noexcept {
  may_have_memory_ = true;
  context->ready.add(*this);
}

void Http2Connection::on_sent() noexcept {
  has_written_ = true;
  count_memory();
  if (phase_ == Phase::flushing) on_attention();
}

void Http2Connection::resume(RequestQueue& queue) noexcept {
  if (!deferred_.empty() && !waits_to_start()) queue.splice(queue.begin(), deferred_);
}

Exchange* Http2Connection::next_request() {
  if (needs_attention_ && phase_ != Phase::gone) take_input();
  if (phase_ == Phase::gone) return nullptr;
  // A client that resets its streams could otherwise start any number of handlers.
  if (offered_.empty() || open_ >= most_streams_) {
    if (std::exchange(may_have_memory_, false)) retry_windows();
    count_memory();
    return nullptr;
  }
  Exchange& exchange = offered_.front();
  offered_.pop_front();
  exchange.place = ++taken_;
  ++open_;
  request_memory_ += exchange.memory;
  if (stream_of(exchange).has_counted_input()) stream_of(exchange).count_memory();
  return &exchange;
}

void Http2Connection::take_input() {
  traffic_ += socket().input().size();
  const Result<void> received = phase_ < Phase::flushing ? receive() : Result<void>();
  needs_attention_ = false;
  if (!received) return on_failure(received.error());
  if (phase_ >= Phase::flushing || is_finished()) linger();
}

void Http2Connection::on_request_begin() {
  if (auto& spares = context->spare_heads; head_.request.headers.capacity() == 0 && !spares.empty()) {
    head_.request.target.swap(spares.back().target);
    head_.request.headers.swap(spares.back().headers);
    spares.pop_back();
  }
  head_.begin(context->config->limits.headers);
}

void Http2Connection::keep_text_of(HttpRequest& request) noexcept {
  auto& spares = context->spare_heads;
  std::size_t text =
      request.target.capacity() + (request.headers.capacity() * sizeof(HttpFields::value_type));
  for (const auto& [name, value] : request.headers) text += name.capacity() + value.capacity();
  if (text <= largest_spare_head && spares.size() < spares.capacity())
    spares.push_back({std::move(request.target), std::move(request.headers)});
}

void Http2Connection::on_request(bool has_body, bool is_too_large) {
  head_.end(is_too_large);
  Http2Stream* call = http().calls ? http().calls->new_call(head_.request, *this) : nullptr;
  Http2Stream& stream = call != nullptr ? *call : *new RouteStream(*this);
  HttpExchange& exchange = stream.exchange;
  exchange.channel = this;
  accept(stream);
  HttpRequest& request = exchange.request;
  request.method.swap(head_.request.method);
  request.target.swap(head_.request.target);
  request.headers.swap(head_.request.headers);
  exchange.arrival = active_at_ = last_heard();
  exchange.size = head_.bytes;
  exchange.memory += sizeof(RouteStream) + head_.bytes + (request.headers.capacity() * 96);
  stream.begin(has_body);
}

void Http2Connection::offer(HttpExchange& exchange) noexcept {
  const TimePoint time = std::max(last_heard(), active_at_);  // The latter if a timeout has started it.
  if (exchange.time_left != Duration::max()) exchange.time_left -= time - exchange.arrival;
  exchange.arrival = time;
  offered_.push_back(exchange);
  if (open_ >= most_streams_) stream_of(exchange).count_memory();
  if (!needs_attention_) context->ready.add(*this);
}

bool Http2Connection::defer(Exchange& exchange, std::size_t expected) noexcept {
  if (expected == 0 || peer_closed(exchange)) return false;
  if (deferred_.empty() && context->memory.may_start(*this, expected)) return false;
  deferred_.push_back(exchange);
  return true;
}

Result<void> Http2Connection::wait_for_room(Exchange& exchange, std::size_t /*bytes*/, Deadline deadline) {
  return stream_of(exchange).wait_for_room(deadline);
}

void Http2Connection::close_after(Exchange& exchange) { stream_of(exchange).abort(NGHTTP2_INTERNAL_ERROR); }

void Http2Connection::recount(Exchange& exchange, std::size_t memory) noexcept {
  if (exchange.state == Exchange::State::finished) return;  // It has been counted out.
  request_memory_ += memory - std::exchange(exchange.memory, memory);
  count_memory();
}

void Http2Connection::finish(std::unique_ptr<Exchange> finished) noexcept {
  Exchange& exchange = *finished.release();  // It stays until its stream closes.
  Http2Stream& stream = stream_of(exchange);
  --open_;
  request_memory_ -= exchange.memory;
  if (!offered_.empty()) context->ready.add(*this);
  if (stream.is_open() && stream.is_ending()) return stream.drop_request();
  stream.reset(NGHTTP2_INTERNAL_ERROR);
  stream.destroy();
  count_memory();
}

void Http2Connection::count_memory() noexcept {
  MemoryUse use{.requests = request_memory_, .input = stream_memory.input, .output = stream_memory.output};
  if (is_open()) {
    const BufferedStream::Memory buffers = socket().memory();
    use.input += buffers.input + engine_memory();
    use.output += buffers.output;
  } else if (context->has_stopped()) {
    return;
  }
  context->memory.count(*this, use);
}

// When memory is short, this bounds what comes through the windows that streams have from their start.
std::size_t Http2Connection::allow_connection_window(std::size_t wanted) noexcept {
  MemoryBudget& budget = context->memory;
  is_window_withheld_ = false;
  if (budget.is_tight()) {
    count_memory();
    const std::size_t held = stream_memory.input + engine_memory() + socket().memory().input;
    is_window_withheld_ = std::ranges::none_of(grants, &BodyGrant::has_grant) &&
                          !budget.may_read(*this, held + http2::Window::initial);
    wanted = std::ranges::any_of(grants, &BodyGrant::has_grant) ? connection_window_when_tight
                                                                : http2::Window::initial;
  }
  budget.end_grant(*this);
  return is_window_withheld_ ? 0 : wanted;
}

void Http2Connection::retry_windows() noexcept {
  for (auto next = grants.begin(); next != grants.end();) {
    Http2Stream& stream = (next++)->stream;
    stream.retry_window();
  }
  if (is_window_withheld_) top_up();
  if (!is_window_withheld_) context->memory.end_grant(*this);
}

std::optional<std::uint64_t> Http2Connection::progress() const noexcept {
  if (stream_memory.output == 0 && !is_busy()) return std::nullopt;
  return traffic_ + bytes_written() - socket().unsent();
}

}  // namespace mt::detail::frame
