#include <micro_thread/http/internal/response_decoder.h>

#include <micro_thread/http/detail/text.h>
#include <micro_thread/http/internal/plain_head.h>

#include <atomic>

namespace mt::detail::http {
namespace {

/// A copy that lasts, as an Error keeps its reason by pointer. The parser has only a few texts.
const char* lasting_text(const std::string& text) {
  struct Node {
    std::string text;
    const Node* next;
  };
  static std::atomic<const Node*> first{nullptr};
  for (const Node* node = first.load(); node != nullptr; node = node->next) {
    if (node->text == text) return node->text.c_str();
  }
  auto* added = new Node{text, first.load()};
  while (!first.compare_exchange_weak(added->next, added)) continue;
  return added->text.c_str();
}

Error malformed(const char* reason) noexcept {
  return Error(Errc::bad_frame, "read the response").with_reason(reason);
}

Error error_of(const Fault& fault) {
  const bool is_limit = fault.status == 413 || fault.status == 414 || fault.status == 431;
  return Error(is_limit ? Errc::too_large : Errc::bad_frame, "read the response")
      .with_reason(lasting_text(fault.cause));
}

/// Whether gzip is its only coding.
bool is_gzipped(const HttpFields& fields) noexcept {
  std::size_t codings = 0;
  bool has_gzip = false;
  for (const auto& [name, value] : fields) {
    if (equal_in_any_case(name, "content-encoding")) has_gzip = ++codings == 1 && is_gzip(value);
  }
  return has_gzip;
}

}  // namespace

Result<bool> ResponseDecoder::read_head(std::string_view& input, Head& head) {
  if (!std::exchange(has_begun_, true) && kind_ == Parser::Kind::response && read_plain_head(input, head)) {
    promised_ = plain_left_ = *head.length;
    has_ended_ = plain_left_ == 0;
    return true;
  }
  while (true) {
    if (!parser_.read_head(kind_, input, head)) {
      if (parser_.fault() != nullptr) return error_of(*parser_.fault());
      return false;
    }
    if (head.status >= 200) break;
    if (const Result<void> passed = check_interim(head.status, ++interim_responses_); !passed)
      return passed.error();
    head = {};
  }
  has_ended_ = !parser_.in_body();
  if (!has_ended_) begin_body(head);
  return true;
}

Result<void> ResponseDecoder::check_interim(int status, std::size_t count) noexcept {
  if (status < 100) return malformed("the status is less than 100");
  if (status == 101) return malformed("the server switched protocols");
  if (count > most_interim_responses)
    return malformed("too many interim responses").with_limit(most_interim_responses);
  return {};
}

void ResponseDecoder::begin_unframed_body(Head& head, bool has_ended) {
  is_unframed_ = true;
  has_ended_ = has_ended;
  if (kind_ == Parser::Kind::bodiless_response || head.status == 204 || head.status == 304) head.length = 0;
  if (!has_ended && head.length != 0) begin_body(head);
}

void ResponseDecoder::begin_body(Head& head) {
  if (opens_gzip_ && is_gzipped(head.fields)) {
    gzip_ = std::make_unique<Gzip>();
    head.length.reset();
    std::erase_if(head.fields, [](const auto& field) {
      return equal_in_any_case(field.first, "content-encoding") ||
             equal_in_any_case(field.first, "content-length");
    });
  }
  promised_ = head.length.value_or(0);
}

Error ResponseDecoder::too_large() const noexcept {
  return Error(Errc::too_large, "read the response")
      .with_reason(gzip_ ? "the decompressed body is over max_response" : "the body is over max_response")
      .with_limit(limit_);
}

Result<void> ResponseDecoder::limit_body(std::uint64_t limit) noexcept {
  limit_ = limit;
  if (promised_ > limit_) return too_large();
  return {};
}

Result<std::string_view> ResponseDecoder::read_body(std::string_view& input) {
  if (has_ended_) return std::string_view();
  std::string_view piece;
  if (plain_left_ != 0) {
    piece = input.substr(0, plain_left_);
    input.remove_prefix(piece.size());
    has_ended_ = (plain_left_ -= piece.size()) == 0;
  } else if (gzip_) {
    const Result<std::string_view> opened = inflate(input);
    if (!opened) return opened;
    piece = *opened;
  } else {
    piece = unframe(input);
    has_ended_ = !is_unframed_ && !parser_.in_body();
  }
  if (parser_.fault() != nullptr) return error_of(*parser_.fault());
  delivered_ += piece.size();
  if (delivered_ > limit_) return too_large();
  return piece;
}

std::string_view ResponseDecoder::unframe(std::string_view& input) {
  return is_unframed_ ? std::exchange(input, {}) : parser_.read_body(input);
}

Result<std::string_view> ResponseDecoder::inflate(std::string_view& input) {
  while (true) {
    gzip_->output.clear();
    const Result<std::size_t> opened = gzip_->inflater.read(gzip_->input, SIZE_MAX, gzip_->output);
    if (!opened) return opened.error();
    if (*opened != 0) return std::string_view(gzip_->output);
    gzip_->input = unframe(input);
    if (!gzip_->input.empty()) continue;
    if (is_unframed_ || parser_.in_body() || parser_.fault() != nullptr) return std::string_view();
    return end_body().map([] { return std::string_view(); });
  }
}

Result<void> ResponseDecoder::end_body() noexcept {
  if (gzip_ && !gzip_->inflater.is_whole())
    return Error(Errc::bad_frame, "decompress").with_reason("the gzip data is cut short");
  has_ended_ = true;
  return {};
}

Result<void> ResponseDecoder::on_end_of_input(bool is_cut_short) noexcept {
  const Error end(Errc::end_of_stream, "recv");
  if (!parser_.in_body() && plain_left_ == 0) return end.with_reason("before the end of the response's head");
  if (!parser_.body_ends_at_close()) return end.with_reason("in the middle of the response's body");
  if (is_cut_short) return end.with_reason("without a TLS close_notify, so the body may be cut short");
  return end_body();
}

}  // namespace mt::detail::http
