// A session's life, and its streams' beginnings and ends.

#include <micro_thread/http/internal/http2/callbacks.h>

namespace mt::detail::http2 {

Session::Session() noexcept = default;
Session::~Session() { nghttp2_session_del(engine_); }

Result<void> Session::open(mt::Stream stream, std::string_view input, const Options& options) {
  Result<BufferedStream> opened = BufferedStream::open(std::move(stream), *this, input);
  if (!opened) return opened.error();
  options_ = options;
  flusher_ = std::make_unique<Flusher>(*this);
  engine_ = Callbacks::new_engine(*this);
  if (engine_ == nullptr) return Error(std::errc::not_enough_memory, "start HTTP/2");
  socket_ = std::move(*opened);
  last_heard_ = settings_sent_at_ = now();
  const std::array<nghttp2_settings_entry, 3> settings{
      {options.is_server
           ? nghttp2_settings_entry{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, options.most_streams}
           : nghttp2_settings_entry{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
       {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, options.most_header_bytes},
       {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1}}};
  check(nghttp2_submit_settings(engine_, NGHTTP2_FLAG_NONE, settings.data(), settings.size()));
  top_up();
  return {};
}

void Session::end_streams(const Error& why) noexcept {
  has_gone_away_ = true;
  while (!streams_.empty()) {
    Stream& stream = streams_.front();
    (void)nghttp2_session_set_stream_user_data(engine_, stream.id_, nullptr);
    detach(stream);
    const Error error = why.with_sent(stream.was_sent_);
    stream.on_close(&error);
  }
}

void Session::close(const Error& why) noexcept {
  if (engine_ == nullptr) return;
  will_flush_ = true;  // So that nothing asks for a flush.
  flusher_->unlink();
  end_streams(why);
  nghttp2_session_del(std::exchange(engine_, nullptr));
  socket_.reset();
}

std::size_t Session::peer_header_limit() const noexcept {
  return nghttp2_session_get_remote_settings(engine_, NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE);
}

bool Session::is_finished() const noexcept {
  return stream_count_ == 0 && nghttp2_session_want_read(engine_) == 0 &&
         nghttp2_session_want_write(engine_) == 0;
}

void Session::fail(int result) noexcept {
  if (failure_) return;
  const bool is_ours = result == NGHTTP2_ERR_NOMEM || result == NGHTTP2_ERR_CALLBACK_FAILURE;
  failure_ = is_ours ? Error(std::errc::not_enough_memory, "recv")
                     : make_error(NGHTTP2_PROTOCOL_ERROR, "recv").with_reason(nghttp2_strerror(result));
  on_attention();
}

void Session::attach(Stream& stream, std::int32_t id) noexcept {
  stream.session_ = this;
  stream.id_ = id;
  stream.has_all_input_ = false;
  stream.sent_in_turn_ = 0;
  stream.unread_ = 0;
  stream.window_ = {.topped_up = flusher_->scheduler.recent_time()};
  streams_.push_back(stream);
  ++stream_count_;
}

void Session::detach(Stream& stream) noexcept {
  stream.was_sent_ = stream.id_ <= last_id_;
  stream.session_ = nullptr;
  stream.ends_ = stream.is_deferred_ = false;
  stream.unsent_ = {};
  if (stream.output_.capacity() != 0) stream.output_ = {};
  stream.Link<Stream>::unlink();
  stream.Link<Window>::unlink();
  --stream_count_;
  growth_ -= stream.window_.size - Window::initial;
  if (block_stream_ == &stream) block_stream_ = nullptr;
}

Result<void> Session::request(Stream& stream, const FieldList& head, bool is_all) noexcept {
  const std::int32_t id = nghttp2_submit_request(engine_, nullptr, head.all().data(), head.all().size(),
                                                 is_all ? nullptr : Callbacks::body_provider(), &stream);
  check(id);
  if (id < 0) return make_error(NGHTTP2_REFUSED_STREAM, "stream").with_reason(nghttp2_strerror(id));
  attach(stream, id);
  return {};
}

void Session::accept(Stream& stream) noexcept {
  attach(stream, request_id_);
  last_id_ = request_id_;
  block_stream_ = &stream;
  (void)nghttp2_session_set_stream_user_data(engine_, request_id_, &stream);
}

void Session::respond(Stream& stream, const FieldList& head, bool is_all) noexcept {
  if (!stream.is_open()) return;
  stream.ends_ = stream.ends_ || is_all;
  check(nghttp2_submit_response(engine_, stream.id_, head.all().data(), head.all().size(),
                                is_all ? nullptr : Callbacks::body_provider()));
}

void Session::inform(Stream& stream, const FieldList& head) noexcept {
  if (!stream.is_open()) return;
  check(nghttp2_submit_headers(engine_, NGHTTP2_FLAG_NONE, stream.id_, nullptr, head.all().data(),
                               head.all().size(), nullptr));
}

void Session::ping() noexcept {
  has_had_data_ = false;
  check(nghttp2_submit_ping(engine_, NGHTTP2_FLAG_NONE, nullptr));
}

void Session::warn_of_shutdown() noexcept { check(nghttp2_submit_shutdown_notice(engine_)); }

void Session::go_away(std::uint32_t code) noexcept {
  if (std::exchange(has_gone_away_, true)) return;
  // A server names its last accepted stream. A client accepts none.
  check(
      nghttp2_submit_goaway(engine_, NGHTTP2_FLAG_NONE, options_.is_server ? last_id_ : 0, code, nullptr, 0));
}

}  // namespace mt::detail::http2
