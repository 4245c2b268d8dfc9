// A call's headers, messages and status.

#include <sync_frame/grpc/internal/calls/call.h>

#include <micro_thread/grpc/detail/details.h>
#include <sync_frame/internal/http2/connection.h>

namespace mt::detail::frame {
namespace {

constexpr const char* sending_message = "send a message";

}  // namespace

void Call::add_head(http2::FieldList& head) {
  has_sent_headers_ = true;
  head.add_constant(":status", "200");
  head.add_constant("content-type", "application/grpc");
  if (announces_gzip_) head.add_constant("grpc-encoding", "gzip");
  if (encoding_ != grpc::Encoding::identity) head.add_constant("grpc-accept-encoding", "gzip");
  for (const auto& [header, value] : headers_) head.add(header, value);
  sent_added_headers_ = added_headers.size();
  if (sent_added_headers_ != 0) (void)add_fields(added_headers, head);  // They have been checked.
}

void Call::send_headers() {
  if (has_sent_headers_) return;
  announces_gzip_ = accepts_gzip_;  // In case a later message has it.
  http2::FieldList head;
  add_head(head);
  connection_.respond(*this, head, false);
}

Result<void> Call::put_message(const grpc::Message& message) {
  const bool compresses = compresses_ && accepts_gzip_;
  grpc::OutgoingMessage outgoing;
  if (auto ready = outgoing.prepare(message, connection_.context->config->grpc.max_send, compresses);
      !ready) {
    connection_.context->failures.print("{} cannot reply: {}", method_.path, ready.error());
    return fail(ready.error());
  }
  if (!is_open()) return Error(Errc::closed, sending_message);
  announces_gzip_ = announces_gzip_ || compresses;
  outgoing.write(extend(outgoing.size()));
  outcome.body_bytes += outgoing.size();
  if (output_memory() > counted_output()) count_output();
  return {};
}

Result<void> Call::write(const grpc::Message& message) {
  if (!connection_.context->may_be_used_here()) return Error(Errc::wrong_scheduler, sending_message);
  Result<void> room = begin_local_call(sending_message);
  if (room) room = wait_for_room({});
  if (!room) return fail_if_late(room.error());
  send_headers();
  return put_message(message);
}

Result<void> Call::reply(const grpc::Message& message) {
  if (failure_) return *failure_;
  Result<void> put = put_message(message);
  largest_reply = unsent();
  return put;
}

void Call::add_failure_trailers(grpc::Code code, std::string_view message) {
  std::string text = grpc::encode_message_text(message);
  if (!details_.empty() && is_open()) {
    std::string status = grpc::to_base64(grpc::make_status(code, grpc::decode_message_text(text), details_));
    // A client that is sent more than it takes would lose the code too.
    constexpr std::size_t other_fields = 512;
    if (status.size() + text.size() + other_fields <= connection_.peer_header_limit())
      trailers_.emplace_back(grpc::details_name, std::move(status));
  }
  if (!text.empty()) trailers_.emplace_back("grpc-message", std::move(text));
}

void Call::add_trailers(http2::FieldList& trailers) {
  trailers.add_constant("grpc-status", grpc::format_code(code_));
  for (const auto& [trailer, value] : trailers_) trailers.add(trailer, value);
  if (added_headers.size() == sent_added_headers_) return;
  added_headers.erase(added_headers.begin(), added_headers.begin() + std::ptrdiff_t(sent_added_headers_));
  (void)add_fields(added_headers, trailers);
}

void Call::end_call(grpc::Code code, std::string_view message) {
  has_ended_ = true;
  code_ = code;
  outcome.grpc_code = static_cast<int>(code);
  outcome.status = code == grpc::Code::ok ? 200 : http_status_of(code);
  if (messages_.memory() != 0) messages_ = {};
  if (code != grpc::Code::ok) {
    reports_failure = outcome.status >= 499;
    add_failure_trailers(code, message);
    if (!has_sent_headers_) lend({});  // A reply that middleware has overruled.
    // The status would wait behind messages that the client is not reading.
    if (unsent() >= enough_to_send && deadline.passed()) return reset(NGHTTP2_CANCEL);
  }
  end();
  if (has_sent_headers_) return;
  http2::FieldList head;
  const bool is_all = unsent() == 0 && headers_.empty();
  add_head(head);
  if (is_all) add_trailers(head);
  connection_.respond(*this, head, is_all);
}

}  // namespace mt::detail::frame
