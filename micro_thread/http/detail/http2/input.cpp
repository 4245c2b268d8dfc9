// The frames that arrive.

#include <micro_thread/http/internal/http2/callbacks.h>

namespace mt::detail::http2 {
namespace {

constexpr std::size_t field_overhead = 32;
constexpr std::size_t largest_connection_window = std::size_t{32} << 20U;
constexpr std::size_t usual_connection_window = std::size_t{1} << 20U;
/// A client that sends and never reads must not fill nghttp2's queue with the answers.
constexpr std::size_t most_queued_frames = 8192;

bool ends_stream(const nghttp2_frame& frame) noexcept {
  return (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

}  // namespace

void Session::on_input() noexcept {
  last_heard_ = now();
  has_sign_of_life_ = true;
  on_attention();
}

Result<void> Session::receive() {
  is_input_paused_ = options_.is_server && is_output_blocked_ &&
                     nghttp2_session_get_outbound_queue_size(engine_) > most_queued_frames;
  if (const std::string_view input = socket_->input(); !input.empty() && !failure_ && !is_input_paused_) {
    const ssize_t taken =
        nghttp2_session_mem_recv(engine_, reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
    socket_->consume(input.size());
    if (taken < 0) fail(static_cast<int>(taken));
    window_.credit = nghttp2_session_get_local_window_size(engine_);
    if (window_.credit <= static_cast<std::int64_t>(window_.size / 2)) top_up();
    if (nghttp2_session_want_write(engine_) != 0 && !will_flush_) flush_soon();
  }
  if (failure_) return *failure_;
  // A client reads on after a failed write, as replies or a GOAWAY may have come before the reset.
  if (const std::error_code error = socket_->write_error(); error && options_.is_server)
    return Error(error, "send");
  if (const std::error_code error = socket_->read_error()) return farewell_.value_or(Error(error, "recv"));
  if (!is_input_paused_) socket_->read_more();
  return {};
}

// The peer has used half of it in about a round trip, so it would soon have to wait.
bool Session::is_window_limited(const Window& window) const noexcept {
  constexpr Duration shortest_round_trip = std::chrono::microseconds(500);
  return flusher_->scheduler.recent_time() - window.topped_up <=
         2 * std::max(round_trip_, shortest_round_trip);
}

void Session::give_credit(std::int32_t id, Window& window, std::size_t unread) noexcept {
  const std::int64_t more = static_cast<std::int64_t>(window.size - unread) - window.credit;
  if (more <= 0) return;
  window.credit += more;
  window.topped_up = flusher_->scheduler.recent_time();
  check(nghttp2_submit_window_update(engine_, NGHTTP2_FLAG_NONE, id, static_cast<std::int32_t>(more)));
}

// Bytes count as read once they arrive. So a stream that nobody reads holds up no other, and one that ends
// with bytes unread takes none of the window along.
void Session::top_up() noexcept {
  const std::size_t grown = is_window_limited(window_) ? 4 * window_.size : window_.size;
  const std::size_t allowed =
      allow_connection_window(std::clamp(grown, usual_connection_window, largest_connection_window));
  if (allowed == 0) return;
  window_.size = std::max(allowed, Window::initial);
  give_credit(0, window_, 0);
}

int Callbacks::on_begin_headers(nghttp2_session* engine, const nghttp2_frame* frame, void* owner) noexcept
    try {
  Session& session = *static_cast<Session*>(owner);
  const bool is_request = frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
  session.block_bytes_ = 0;
  session.request_id_ = is_request ? frame->hd.stream_id : 0;
  session.block_stream_ = is_request ? nullptr : find_stream(engine, frame->hd.stream_id);
  if (is_request) session.on_request_begin();
  return 0;
} catch (...) {
  return NGHTTP2_ERR_CALLBACK_FAILURE;
}

int Callbacks::on_header(nghttp2_session* engine, const nghttp2_frame* frame, Bytes name,
                         std::size_t name_size, Bytes value, std::size_t value_size, std::uint8_t /*flags*/,
                         void* owner) noexcept try {
  Session& session = *static_cast<Session*>(owner);
  session.block_bytes_ += name_size + value_size + field_overhead;
  if (session.block_bytes_ > session.options_.most_header_bytes) [[unlikely]] {
    // One byte can stand for thousands, so a block that is far too large is not even looked through.
    if (session.block_bytes_ / 4 < session.options_.most_header_bytes) return 0;
    session.check(
        nghttp2_submit_rst_stream(engine, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_ENHANCE_YOUR_CALM));
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  }
  if (session.request_id_ != 0) {
    session.on_request_field(as_text(name, name_size), as_text(value, value_size));
  } else if (session.block_stream_ != nullptr) {
    session.block_stream_->on_field(as_text(name, name_size), as_text(value, value_size));
  }
  return 0;
} catch (...) {
  return NGHTTP2_ERR_CALLBACK_FAILURE;
}

void Callbacks::on_headers_end(Session& session, const nghttp2_frame& frame) {
  const bool is_too_large = session.block_bytes_ > session.options_.most_header_bytes;
  const bool ends = ends_stream(frame);
  session.has_had_data_ = true;
  // `detach` clears `block_stream_`, so each step sees whether the one before has reset the stream.
  Stream*& stream = session.block_stream_;
  if (session.request_id_ != 0) {
    const std::int32_t before = session.last_id_;
    if (!session.has_gone_away_) session.on_request(!ends, is_too_large);
    if (session.last_id_ == before) {
      session.check(nghttp2_submit_rst_stream(session.engine_, NGHTTP2_FLAG_NONE, session.request_id_,
                                              NGHTTP2_REFUSED_STREAM));
    }
    if (stream != nullptr) stream->has_all_input_ = ends;
  } else if (stream != nullptr) {
    stream->has_all_input_ = ends;
    stream->on_fields_end(is_too_large);
  }
  if (stream != nullptr && ends) stream->on_input_end();
  stream = nullptr;
}

int Callbacks::on_data(nghttp2_session* engine, std::uint8_t /*flags*/, std::int32_t id, Bytes data,
                       std::size_t size, void* /*owner*/) noexcept try {
  if (Stream* stream = find_stream(engine, id)) {
    stream->unread_ += size;
    stream->on_data(as_text(data, size));
  }
  return 0;
} catch (...) {
  return NGHTTP2_ERR_CALLBACK_FAILURE;
}

void Callbacks::on_data_end(Session& session, const nghttp2_frame& frame) {
  session.has_had_data_ = true;
  Stream* stream = find_stream(session.engine_, frame.hd.stream_id);
  if (stream == nullptr) return;
  stream->window_.credit -= static_cast<std::int64_t>(frame.hd.length);
  stream->has_all_input_ = ends_stream(frame);
  stream->has_all_input_ ? stream->on_input_end() : stream->consume(0);
}

void Callbacks::on_control_frame(Session& session, const nghttp2_frame& frame) {
  const bool is_answer = (frame.hd.flags & NGHTTP2_FLAG_ACK) != 0;
  if (frame.hd.type == NGHTTP2_SETTINGS) {
    session.has_peer_settings_ = true;
    if (is_answer) session.round_trip_ = now() - session.settings_sent_at_;
  } else if (frame.hd.type == NGHTTP2_PING && is_answer && session.options_.is_server) {
    // gRPC's C core answers ahead of streams that it has already begun, and can lose a message when it
    // retries one that was refused. They all come before its answer to a second PING.
    if (std::ranges::equal(frame.ping.opaque_data, shutdown_ping))
      session.check(nghttp2_submit_ping(session.engine_, NGHTTP2_FLAG_NONE, last_ping.data()));
    if (std::ranges::equal(frame.ping.opaque_data, last_ping)) session.on_warning_heard();
  } else if (frame.hd.type == NGHTTP2_GOAWAY) {
    const std::string_view text = as_text(frame.goaway.opaque_data, frame.goaway.opaque_data_len);
    if (frame.goaway.error_code != NGHTTP2_NO_ERROR)
      session.farewell_ = make_error(frame.goaway.error_code, "recv").with_peer_message(text);
    session.on_goaway(frame.goaway.error_code, text);
  }
}

int Callbacks::on_frame(nghttp2_session* /*engine*/, const nghttp2_frame* frame, void* owner) noexcept try {
  Session& session = *static_cast<Session*>(owner);
  switch (frame->hd.type) {
    case NGHTTP2_HEADERS: on_headers_end(session, *frame); break;
    case NGHTTP2_DATA: on_data_end(session, *frame); break;
    default: on_control_frame(session, *frame);
  }
  return 0;
} catch (...) {
  return NGHTTP2_ERR_CALLBACK_FAILURE;
}

int Callbacks::on_stream_close(nghttp2_session* engine, std::int32_t id, std::uint32_t code,
                               void* owner) noexcept {
  Stream* stream = find_stream(engine, id);
  if (stream == nullptr) return 0;
  Session& session = *static_cast<Session*>(owner);
  session.detach(*stream);
  if (code == NGHTTP2_NO_ERROR && stream->has_all_input_) {
    stream->on_close(nullptr);
  } else {
    const Error why =
        make_error(code, "stream").with_sent(stream->was_sent_ && code != NGHTTP2_REFUSED_STREAM);
    stream->on_close(&why);
  }
  session.on_stream_gone();
  return 0;
}

}  // namespace mt::detail::http2
