#include <sync_frame/internal/http2/stream.h>

#include <sync_frame/internal/http2/connection.h>

namespace mt::detail::frame {
namespace {

/// A change of less is counted when the round's requests or replies are.
constexpr std::size_t worth_counting = 4096;
constexpr std::size_t window_when_tight = std::size_t{256} * 1024;

}  // namespace

Http2Stream::Http2Stream(HttpExchange& its_exchange, Http2Connection& connection) noexcept
    : exchange(its_exchange), connection_(connection) {
  exchange.stream = this;
}

Http2Stream::~Http2Stream() {
  connection_.stream_memory.input -= counted_input_;
  connection_.stream_memory.output -= counted_output_;
}

void Http2Stream::destroy() noexcept {
  connection_.keep_text_of(exchange.request);
  delete &exchange;
}

void Http2Stream::drop_request() noexcept {
  if (exchange.incoming) {
    exchange.incoming->fail(mt::http::error(400));
    count_memory();
  }
  if (exchange.memory <= 2 * Exchange::stack_memory) return;  // It is small, and goes with the stream.
  std::string().swap(exchange.request.body);
  HttpFields().swap(exchange.request.headers);
}

void Http2Stream::start() noexcept {
  if (!std::exchange(has_started_, true)) connection_.offer(exchange);
}

void Http2Stream::end_unstarted() noexcept {
  has_started_ = true;
  exchange.state = Exchange::State::finished;
  connection_.protocol.report(exchange);
}

void Http2Stream::count_memory() noexcept {
  const bool is_arriving = is_open() && !has_all_input();
  const Input body = input();
  // With no credit it keeps its grant, as that is how the connection finds it to open its window.
  if (grant_ && (!is_arriving || (grant_->has_grant() && body.to_come == 0 && credit() != 0))) grant_.reset();
  // Its memory has been taken, so the grant shrinks to nothing.
  if (grant_ && grant_->has_grant() && body.has_room_for_the_rest()) (void)grant_->allows(0);
  std::size_t in = body.held + (exchange.place == 0 ? exchange.memory : 0);
  // What the client may send counts as held. The first window does so only once a body has begun to use it.
  const bool has_begun = body.to_come != 0 && body.held > worth_counting;
  const std::size_t promised =
      has_begun ? std::min(credit(), body.to_come) : credit() - std::min(credit(), http2::Window::initial);
  if (is_arriving) in += promised - std::min(promised, body.spare);
  // A whole body is lent, and so is not in the stream's own buffer.
  const std::size_t out = std::max(output_memory(), unsent() != 0 ? exchange.largest_reply : 0);
  const std::size_t more_in = in - std::exchange(counted_input_, in);
  const std::size_t more_out = out - std::exchange(counted_output_, out);
  connection_.stream_memory.input += more_in;
  connection_.stream_memory.output += more_out;
  if (more_out + worth_counting > 2 * worth_counting ||
      (more_in > 4 * worth_counting && more_in < SIZE_MAX / 2))
    connection_.count_memory();
}

std::size_t Http2Stream::most_spare() const noexcept {
  return !connection_.context->memory.is_tight() || (grant_ && grant_->has_grant()) ? SIZE_MAX : credit();
}

void Http2Stream::count_output() {
  count_memory();
  connection_.context->memory.enforce();
}

Result<void> Http2Stream::wait_for_room(Deadline deadline) {
  while (unsent() >= enough_to_send && is_open()) {
    if (auto woken = room_.wait("wait for the client to read", deadline); !woken) return woken;
  }
  if (!is_open()) return Error(Errc::closed, "reply");
  return {};
}

void Http2Stream::on_output() {
  has_progressed_ = true;
  if (unsent() <= enough_to_send / 2) room_.notify_all();
  if (unsent() == 0 && counted_output_ > worth_counting) count_memory();
}

void Http2Stream::note_input(std::size_t bytes) noexcept {
  if (is_large_) connection_.large_input += bytes;
}

std::size_t Http2Stream::allow_window(std::size_t wanted) noexcept try {
  is_large_ = true;
  if (!connection_.context->memory.is_tight()) {
    grant_.reset();
    return std::min(wanted, connection_.context->config->limits.memory / 64);
  }
  if (!grant_) grant_ = std::make_unique<BodyGrant>(*this);
  wanted = std::min(wanted, window_when_tight);
  return grant_->allows(wanted) ? wanted : 0;
} catch (const std::bad_alloc&) {
  return http2::Window::initial;
}

void Http2Stream::retry_window() noexcept {
  consume(0);
  if (grant_ && grant_->has_grant() && input().to_come == 0) grant_.reset();  // It has had no use for it.
  count_memory();
}

void Http2Stream::abort(std::uint32_t code) noexcept {
  if (!is_open()) return;
  reset(code);
  on_close(nullptr);
}

void Http2Stream::on_close(const Error* /*why*/) noexcept {
  if (exchange.place == 0 || exchange.state == Exchange::State::finished) return destroy();
  on_client_gone();
  count_memory();
  room_.notify_all();
  if (exchange.to_cancel != nullptr) cancel_micro_thread(*exchange.to_cancel);
}

void Http2Stream::check_time(TimePoint time, bool others_move) {
  count_memory();
  const bool waits_to_write = (unsent() != 0 || is_ending()) && !is_patient();
  const Input body = input();
  // What is gathered whole must come in time even if it waits for memory, as over HTTP/1.1.
  const bool waits_to_read = !has_all_input() && body.is_awaited &&
                             (body.to_come != 0 || (credit() != 0 && connection_.has_credit()));
  const bool waits_for_turn = waits_to_write && others_move && may_send();
  const bool has_progressed = std::exchange(has_progressed_, false) || waits_for_turn;
  if (has_progressed || (!waits_to_write && !waits_to_read)) waiting_since_ = time;
  ServeContext& context = *connection_.context;
  if (waits_to_write && time - waiting_since_ >= context.config->timeouts.write) {
    context.bad_clients.print("resetting a stream from {}: it has read nothing for timeouts.write",
                              connection_.client_name());
    abort(NGHTTP2_CANCEL);
  } else if (waits_to_read && time - waiting_since_ >= context.config->timeouts.read) {
    context.bad_clients.print("refusing a request from {}: it is not whole after timeouts.read",
                              connection_.client_name());
    reject(mt::http::error(408));
  } else if (exchange.state == Exchange::State::finished && is_patient() &&
             time >= exchange.deadline.time()) {
    abort(NGHTTP2_CANCEL);
  }
}

Result<void> add_fields(const HttpFields& headers, http2::FieldList& fields) {
  for (const auto& [name, value] : headers) {
    if (auto allowed = check_header(name, value); !allowed) return allowed;
    if (!is_set_by_the_frame(name) && !http2::is_connection_field(name)) fields.add(name, http::trim(value));
  }
  return {};
}

}  // namespace mt::detail::frame
