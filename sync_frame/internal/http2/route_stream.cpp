#include <sync_frame/internal/http2/route_stream.h>

#include <sync_frame/internal/http/responder.h>
#include <sync_frame/internal/http2/connection.h>

#include <charconv>

namespace mt::detail::frame {
namespace {

/// nghttp2 has checked it.
std::optional<std::uint64_t> announced_length(const HttpRequest& request) noexcept {
  const std::optional<std::string_view> text = request.header("content-length");
  std::uint64_t length = 0;
  if (!text) return std::nullopt;
  (void)std::from_chars(text->begin(), text->end(), length);
  return length;
}

}  // namespace

void RouteStream::begin(bool has_body) {
  if (connection_.head().had_outer_space) return abort(NGHTTP2_PROTOCOL_ERROR);  // RFC 9113, section 8.2.1.
  find_route(connection_.router());
  form.head_only = std::string_view(request.method) == "HEAD";
  if (const std::optional<Error>& flaw = connection_.head().flaw) return reject(*flaw);
  const std::string_view expectation = request.header("expect").value_or("");
  if (!expectation.empty() && !http::equal_in_any_case(expectation, "100-continue"))
    return reject(mt::http::error(417));
  if (!has_body && !streams_its_body()) return start();

  const bool awaits_continue = has_body && !expectation.empty();
  arriving_ =
      expect_body(connection_.context->config->limits.frame, announced_length(request), awaits_continue);
  if (incoming) return start();
  if (arriving_->failure()) return reject(Error(*arriving_->failure()));
  if (awaits_continue) write_continue();
  count_memory();
}

void RouteStream::reject(const Error& why) {
  if (arriving_) std::exchange(arriving_, nullptr)->fail(why);
  if (has_started()) return;  // Its handler reads the failure.
  HttpResponse response = as_response(why).value();
  send_head(*this, response).value();
  end_unstarted();
  count_memory();
}

void RouteStream::on_data(std::string_view piece) {
  note_input(piece.size());
  if (!arriving_) return;
  if (streams_its_body()) note_progress();
  if (arriving_->want() != IncomingBody::Want::no_more && !arriving_->failure())
    arriving_->put(piece, most_spare());
  if (arriving_->failure()) return reject(Error(*arriving_->failure()));
  read_on();
}

void RouteStream::read_on() noexcept {
  if (!arriving_ || arriving_->want() == IncomingBody::Want::no_more) return;
  consume(unread() - std::min(unread(), arriving_->unwanted()));
  count_memory();
}

void RouteStream::on_input_end() {
  if (!arriving_) return;
  const std::shared_ptr<IncomingBody> whole = std::move(arriving_);
  incoming ? whole->end() : take_body(*whole);
  start();
  count_memory();
}

Http2Stream::Input RouteStream::input() const noexcept {
  if (!arriving_) return {};
  const IncomingBody::Want want = arriving_->want();
  return {.held = arriving_->memory(),
          .spare = arriving_->spare_room(),
          .to_come = want == IncomingBody::Want::all ? arriving_->to_come() : 0,
          .is_awaited = want < IncomingBody::Want::to_skip_it && arriving_->wants_input()};
}

void RouteStream::on_client_gone() noexcept {
  if (arriving_) std::exchange(arriving_, nullptr)->fail(mt::http::error(400, "the request is not whole"));
  std::string().swap(reply_);
}

Result<void> RouteStream::write_head(HttpResponse& response, bool /*is_unwanted*/) {
  if (auto allowed = check_status(response.status); !allowed) return allowed;
  http2::FieldList head;
  const fmt::format_int status(response.status);
  response.status == 200 ? head.add_constant(":status", "200")
                         : head.add_value(":status", {status.data(), status.size()});
  head.add_value("date", date_now());
  if (auto allowed = add_fields(response.headers, head); !allowed) return allowed;
  const bool may_have_body = ResponseForm().has_body(response);
  if (may_have_body && !http::find_field(response.headers, "Content-Type"))
    head.add_constant("content-type", default_content_type);
  const std::optional<std::uint64_t> length = may_have_body ? length_to_state(response, form) : std::nullopt;
  const fmt::format_int digits(length.value_or(0));
  if (length) head.add_value("content-length", {digits.data(), digits.size()});

  const bool is_all = !form.has_body(response) || (!response.stream && response.body.empty());
  if (!is_all && !response.stream && is_open()) {
    reply_ = std::move(response.body);
    largest_reply = reply_.size();
    lend(reply_);
    end();
  }
  connection_.respond(*this, head, is_all);
  if (needs_close(response, form)) connection_.drain(Ending::close);
  // A refusal comes from inside nghttp2, where no connection may be closed.
  has_started() ? count_output() : count_memory();
  return {};
}

Result<void> RouteStream::write_piece(const HttpResponse& /*response*/, std::string_view piece) {
  if (!is_open()) return Error(Errc::closed, "reply");
  Http2Stream::send(piece);
  count_output();
  return {};
}

Result<void> RouteStream::end_pieces(const HttpResponse& /*response*/, bool /*is_unwanted*/) {
  end();
  return {};
}

void RouteStream::write_continue() {
  http2::FieldList head;
  head.add_constant(":status", "100");
  connection_.inform(*this, head);
}

}  // namespace mt::detail::frame
