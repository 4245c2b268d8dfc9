#include <micro_thread/http/detail/http2/session.h>

namespace mt::detail::http2 {
namespace {

constexpr std::size_t largest_stream_window = std::size_t{16} << 20U;
/// What the windows of one connection's streams may grow by, together.
constexpr std::size_t most_growth = std::size_t{32} << 20U;

}  // namespace

bool Stream::was_sent() const noexcept { return is_open() ? id_ <= session_->last_id_ : was_sent_; }

bool Stream::may_send() const noexcept {
  return is_open() && nghttp2_session_get_stream_remote_window_size(session_->engine_, id_) > 0;
}

char* Stream::extend(std::size_t size) {
  const std::size_t kept = unsent_.size();
  if (kept != 0 && (unsent_.end() != output_.end() || output_.size() + size > output_.capacity())) {
    Buffer larger;
    larger.reserve(std::max(kept + size, std::min(2 * kept, 2 * enough_to_send)));
    larger.append(unsent_);
    output_ = std::move(larger);
  } else if (kept == 0) {
    output_.clear();
  }
  output_.resize(output_.size() + size);
  unsent_ = {output_.end() - size - kept, output_.end()};
  if (is_deferred_) resume();
  return output_.end() - size;
}

void Stream::lend(std::string_view bytes) noexcept {
  unsent_ = bytes;
  if (is_deferred_) resume();
}

void Stream::end() noexcept {
  ends_ = true;
  if (is_deferred_) resume();
}

void Stream::resume() noexcept {
  is_deferred_ = false;
  sent_in_turn_ = 0;
  session_->check(nghttp2_session_resume_data(session_->engine_, id_));
}

void Stream::top_up() noexcept {
  if (!is_open() || has_all_input_) return;
  Session& session = *session_;
  window_.credit = nghttp2_session_get_stream_local_window_size(session.engine_, id_);
  const std::size_t before = window_.size;
  std::size_t wanted = before;
  if (session.is_window_limited(window_) && unread_ <= before / 4) {  // And its reader keeps up.
    wanted = std::min({std::max(4 * before, session.learned_window_), largest_stream_window,
                       before + most_growth - session.growth_});
  }
  const std::size_t allowed = allow_window(wanted);
  if (allowed == 0) return;
  window_.size = std::clamp(allowed, Window::initial, wanted);
  session.growth_ += window_.size - before;
  if (window_.size != before) session.learned_window_ = window_.size;
  session.give_credit(id_, window_, unread_);
  on_window();
}

void Stream::reset(std::uint32_t code) noexcept {
  if (Session* session = session_) {
    session->on_abandoned(*this);
    session->detach(*this);
    (void)nghttp2_session_set_stream_user_data(session->engine_, id_, nullptr);
    session->check(nghttp2_submit_rst_stream(session->engine_, NGHTTP2_FLAG_NONE, id_, code));
  }
  unsent_ = {};
  ends_ = false;
}

}  // namespace mt::detail::http2
