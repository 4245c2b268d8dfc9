#include <micro_thread/http/internal/http2/request_stream.h>

#include <micro_thread/http/detail/text.h>
#include <micro_thread/http/internal/response_decoder.h>
#include <micro_thread/net/internal/address_text.h>
#include <micro_thread/sched/internal/scheduler.h>

#include <charconv>

namespace mt::detail::http {
namespace {

/// What a body that nobody reads may hold. It is about what TCP's own window grows to.
constexpr std::size_t largest_response_window = std::size_t{4} << 20U;
constexpr std::size_t usual_fields = 8;

}  // namespace

Result<void> RequestStream::start(http2::ClientSession& session, const http2::FieldList& head,
                                  Body body) noexcept {
  connection_ = &session;
  body_ = body;
  return session.start(*this, head, body == Body::none);
}

// nghttp2 has checked the fields, and it checks the body against its length.
void RequestStream::on_field(std::string_view name, std::string_view value) {
  if (has_head_) return;  // A trailer.
  value = trim(value);
  if (name == ":status") {
    std::from_chars(value.begin(), value.end(), head_.status);
    head_.fields.reserve(usual_fields);
    return;
  }
  if (name == "content-length") std::from_chars(value.begin(), value.end(), head_.length.emplace());
  if (head_.fields.size() <= ResponseDecoder::most_fields) head_.fields.emplace_back(name, value);
}

void RequestStream::on_fields_end(bool is_too_large) {
  if (has_head_) return;
  has_heard_ = true;
  if (is_too_large || head_.fields.size() > ResponseDecoder::most_fields) {
    return reject(Error(Errc::too_large, "read the response")
                      .with_reason(is_too_large ? "the head is too large" : "it has too many headers")
                      .with_limit(is_too_large ? ResponseDecoder::head_limit : ResponseDecoder::most_fields));
  }
  has_head_ = head_.status >= 200;
  input_.notify_all();
  if (has_head_) return;
  if (const Result<void> passed = ResponseDecoder::check_interim(head_.status, ++interim_responses_); !passed)
    return reject(passed.error());
  head_ = {};
}

void RequestStream::on_data(std::string_view piece) {
  arrived_.append(piece);
  if (reads_ahead_) read_ahead();
  input_.notify_all();
}

void RequestStream::on_input_end() {
  has_ended_ = true;
  was_answered_early_ = body_ != Body::none && (unsent() != 0 || !is_ending());
  input_.notify_all();
}

void RequestStream::on_output() {
  behind_ = unsent();
  if (behind_ <= enough_to_send) output_.notify_all();
}

std::size_t RequestStream::allow_window(std::size_t wanted) noexcept {
  return std::min(wanted, largest_response_window - ahead_);
}

bool RequestStream::may_be_ahead_of_server() const noexcept {
  if (behind_ != 0) return false;  // It has said that it wants no more.
  return was_answered_early_ || (body_ == Body::written && connection_->has_output_under_way());
}

void RequestStream::on_close(const Error* why) noexcept {
  if (why != nullptr) failure_ = with_peer(*why, peer_);
  if (why == nullptr && head_.status < 300 && may_be_ahead_of_server()) connection_->deliver_before_closing();
  was_shed_ = why != nullptr && why->step() == "stream" && http2::code_in(*why) == NGHTTP2_REFUSED_STREAM &&
              !connection_->was_told_to_go_away();
  input_.notify_all();
  output_.notify_all();
}

void RequestStream::abort(const Error& why) noexcept {
  if (!is_open()) return;
  reset();
  const Error error = why.with_sent(was_sent());
  on_close(&error);
}

void RequestStream::reject(const Error& why) noexcept {
  is_response_at_fault_ = true;
  abort(why);
}

std::string_view RequestStream::take_body_bytes() noexcept {
  std::swap(arrived_, taken_);
  arrived_.clear();
  reads_ahead_ = false;
  consume(taken_.size() - std::exchange(ahead_, 0));
  return taken_;
}

void RequestStream::read_ahead() noexcept {
  reads_ahead_ = true;
  const std::size_t before = std::exchange(ahead_, std::min(arrived_.size(), largest_response_window));
  consume(ahead_ - before);
}

Result<void> RequestStream::wait(LocalCondition& condition, const char* step, TimePoint deadline) noexcept {
  static constexpr Subject::Kind server{WaitClass::backend, [](const void* object, WaitText& text) {
                                          text.subject = static_cast<const Endpoint*>(object)->to_string();
                                        }};
  const Subject subject{&server, &peer_};
  if (const Result<void> woken = condition.wait(step, deadline, &subject); !woken)
    return with_peer(woken.error(), peer_);
  return {};
}

Result<void> RequestStream::wait_for_input(TimePoint deadline) noexcept {
  return wait(input_, "recv", deadline);
}

Result<void> RequestStream::drain_to(std::size_t most, TimePoint deadline) noexcept {
  while (behind_ > most) {
    if (!is_open()) return with_peer(Error(std::errc::broken_pipe, "send"), peer_);
    if (auto woken = wait(output_, "send", deadline); !woken) return woken;
  }
  return {};
}

Result<void> RequestStream::write(std::string_view slice, TimePoint deadline) {
  if (const Result<void> begun = begin_timed_wait(deadline, "send"); !begun)
    return with_peer(begun.error(), peer_);
  behind_ += slice.size();
  if (!is_open()) return drain_to(0, deadline);
  send(slice);
  return drain_to(enough_to_send, deadline);
}

// It waits for the bytes to leave, as the server's silence counts from then.
Result<void> RequestStream::write_end(TimePoint deadline) {
  if (is_open()) end();
  return drain_to(0, deadline);
}

}  // namespace mt::detail::http
