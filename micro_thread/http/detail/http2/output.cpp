// The frames that leave.

#include <micro_thread/http/internal/http2/callbacks.h>

#include <cstring>

namespace mt::detail::http2 {
namespace {

constexpr std::size_t frame_header = 9;
/// Past this much in the socket's buffer, frames wait in nghttp2, where a reset or a small reply can
/// overtake.
constexpr std::size_t most_unsent = std::size_t{256} * 1024;
/// What one stream sends before the others have had their turn.
constexpr std::uint32_t turn_size = 64 * 1024;

}  // namespace

void Session::flush_soon() noexcept {
  will_flush_ = true;
  flusher_->scheduler.at_round_end(*flusher_);
}

void Session::flush() noexcept {
  will_flush_ = true;  // What is submitted meanwhile leaves with the rest.
  try {
    write_frames();
  } catch (const std::bad_alloc&) {
    fail(NGHTTP2_ERR_NOMEM);
  }
  will_flush_ = false;
  flusher_->unlink();
  if (is_finished()) on_attention();
}

void Session::write_frames() {
  const std::size_t room = most_unsent - std::min(most_unsent, socket_->unsent());
  is_output_blocked_ = room < most_unsent / 2 || socket_->write_error();
  if (is_output_blocked_) return;
  frames_.reserve(usual_flush_);
  while (!is_output_blocked_) {
    const std::uint8_t* bytes = nullptr;
    const ssize_t size = nghttp2_session_mem_send(engine_, &bytes);
    if (size < 0) fail(static_cast<int>(size));
    if (size > 0) frames_.append(as_text(bytes, static_cast<std::size_t>(size)));
    is_output_blocked_ = frames_.size() >= room;
    if (size < 0 || (size == 0 && !std::exchange(has_paused_, false) && !resume_waiting_streams())) break;
  }
  usual_flush_ = frames_.size() > most_unsent / 4 ? most_unsent + (std::size_t{32} * 1024) : frames_.size();
  bytes_written_ += frames_.size();
  socket_->write(std::exchange(frames_, {}));
}

bool Session::resume_waiting_streams() noexcept {
  if (waiting_for_turn_.empty()) return false;
  while (Stream* stream = waiting_for_turn_.pop_front()) stream->resume();
  return true;
}

void Session::on_output() noexcept {
  if (is_output_blocked_ && !will_flush_) flush_soon();
  if (is_input_paused_ || socket_->write_error()) on_attention();
  on_sent();
}

const nghttp2_data_provider* Callbacks::body_provider() noexcept {
  static constexpr nghttp2_data_provider provider{{}, measure_data};
  return &provider;
}

ssize_t Callbacks::measure_data(nghttp2_session* engine, std::int32_t id, std::uint8_t* /*room*/,
                                std::size_t most, std::uint32_t* flags, nghttp2_data_source* source,
                                void* owner) noexcept try {
  Stream* stream = find_stream(engine, id);
  if (stream == nullptr) return NGHTTP2_ERR_DEFERRED;
  const std::size_t size = std::min(most, stream->unsent_.size());
  if (size == stream->unsent_.size() && stream->ends_) {
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    FieldList trailers;
    stream->add_trailers(trailers);
    if (const std::span<const nghttp2_nv> all = trailers.all(); !all.empty()) {
      *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      if (nghttp2_submit_trailer(engine, id, all.data(), all.size()) != 0)
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
  } else if (size == 0 || stream->sent_in_turn_ >= turn_size) {
    if (size != 0) static_cast<Session*>(owner)->waiting_for_turn_.push_back(*stream);
    stream->is_deferred_ = size == 0;
    return NGHTTP2_ERR_DEFERRED;
  }
  if (size != 0) *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
  source->ptr = stream;  // For `write_data`, which follows at once.
  return static_cast<ssize_t>(size);
} catch (...) {
  return NGHTTP2_ERR_CALLBACK_FAILURE;
}

int Callbacks::write_data(nghttp2_session* /*engine*/, nghttp2_frame* /*frame*/, Bytes header,
                          std::size_t size, nghttp2_data_source* source, void* owner) noexcept try {
  Session& session = *static_cast<Session*>(owner);
  Stream& stream = *static_cast<Stream*>(source->ptr);
  session.frames_.resize(session.frames_.size() + frame_header + size);
  char* payload = session.frames_.end() - size;
  std::memcpy(payload - frame_header, header, frame_header);
  std::memcpy(payload, stream.unsent_.data(), size);
  session.has_sent_data_ = true;
  stream.sent_in_turn_ += static_cast<std::uint32_t>(size);
  stream.unsent_.remove_prefix(size);
  if (stream.unsent_.empty()) stream.output_ = {};
  stream.on_output();
  // Or nghttp2 would go on from one such frame to the next, however many there are.
  session.has_paused_ = session.frames_.size() >= most_unsent / 2;
  return session.has_paused_ ? NGHTTP2_ERR_PAUSE : 0;
} catch (...) {
  return NGHTTP2_ERR_CALLBACK_FAILURE;
}

// Not after it: once a head has begun to leave, nothing can stop its CONTINUATION frames.
int Callbacks::before_clients_frame(nghttp2_session* /*engine*/, const nghttp2_frame* frame,
                                    void* owner) noexcept {
  Session& session = *static_cast<Session*>(owner);
  if (frame->hd.type == NGHTTP2_HEADERS) session.last_id_ = std::max(session.last_id_, frame->hd.stream_id);
  return 0;
}

int Callbacks::on_frame_sent(nghttp2_session* engine, const nghttp2_frame* frame, void* owner) noexcept {
  Session& session = *static_cast<Session*>(owner);
  const std::int32_t id = frame->hd.stream_id;
  if (frame->hd.type == NGHTTP2_GOAWAY) {
    // Only now, as nghttp2 lets a PING overtake.
    if (frame->goaway.last_stream_id == INT32_MAX)
      session.check(nghttp2_submit_ping(engine, NGHTTP2_FLAG_NONE, shutdown_ping.data()));
    if (frame->goaway.error_code != NGHTTP2_NO_ERROR && !session.failure_) {
      session.failure_ =
          make_error(frame->goaway.error_code, "recv")
              .with_peer_message(as_text(frame->goaway.opaque_data, frame->goaway.opaque_data_len));
      session.on_attention();
    }
  } else if (session.options_.is_server && frame->hd.type <= NGHTTP2_HEADERS &&
             (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0 &&
             nghttp2_session_get_stream_remote_close(engine, id) == 0) {
    // RFC 9113, section 8.1: the response is whole, so the client need not send the rest of its request.
    session.check(nghttp2_submit_rst_stream(engine, NGHTTP2_FLAG_NONE, id, NGHTTP2_NO_ERROR));
  }
  return 0;
}

int Callbacks::on_frame_not_sent(nghttp2_session* engine, const nghttp2_frame* frame, int why,
                                 void* owner) noexcept {
  if (frame->hd.type != NGHTTP2_HEADERS || why != NGHTTP2_ERR_FRAME_SIZE_ERROR) return 0;
  Session& session = *static_cast<Session*>(owner);
  Stream* stream = find_stream(engine, frame->hd.stream_id);
  if (stream == nullptr) return 0;
  // nghttp2 closes a request's stream by itself, but would leave a response's waiting.
  if (session.options_.is_server)
    session.check(nghttp2_submit_rst_stream(engine, NGHTTP2_FLAG_NONE, stream->id_, NGHTTP2_INTERNAL_ERROR));
  (void)nghttp2_session_set_stream_user_data(engine, stream->id_, nullptr);
  session.detach(*stream);
  const Error error = Error(Errc::too_large, "send the headers").with_sent(stream->was_sent_);
  stream->on_close(&error);
  session.on_stream_gone();
  return 0;
}

}  // namespace mt::detail::http2
