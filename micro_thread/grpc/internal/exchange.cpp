#include <micro_thread/grpc/internal/exchange.h>

#include <micro_thread/grpc/detail/headers.h>
#include <micro_thread/grpc/internal/session_set.h>
#include <micro_thread/net/internal/address_text.h>

namespace mt::detail::grpc {
namespace {

Error bad_reply(const char* reason) noexcept {
  return status_error(Code::internal, "call").with_reason(reason);
}

/// As SETTINGS_MAX_HEADER_LIST_SIZE counts it.
std::size_t size_of_head(const http2::FieldList& head) noexcept {
  std::size_t size = 0;
  for (const nghttp2_nv& field : head.all()) size += field.namelen + field.valuelen + 32;
  return size;
}

}  // namespace

void Exchange::clear() noexcept {
  reset();
  reply_.clear();
  messages_ = {};
  failure_.reset();
  has_sent_all_ = false;
}

void Exchange::begin(SessionSet& replica, TimePoint time, TimePoint deadline) noexcept {
  replica_ = &replica;
  began_ = time;
  deadline_ = deadline;
  replica.start(*this, time);
}

void Exchange::send_on(Connection& connection, TimePoint time) noexcept try {
  std::array<char, 9> room;
  TraceHeaders trace(request_.context, span_id_);
  const Request::Destination to{
      replica_->authority(), static_cast<bool>(connection.tls),
      deadline_ == TimePoint::max() ? std::string_view() : format_timeout(deadline_ - time, room), trace};
  if (trace.has_lists()) {  // What some earlier caller sent must not fail this call.
    http2::FieldList trial;
    request_.write_head(to, trial);
    if (size_of_head(trial) > connection.session.peer_header_limit()) trace.drop_lists();
  }
  http2::FieldList head;
  request_.write_head(to, head);
  // Some servers would end the connection for it, and with that the calls of others.
  if (request_.has_metadata() && size_of_head(head) > connection.session.peer_header_limit()) {
    return conclude(
        Error(Errc::too_large, "send metadata").with_limit(connection.session.peer_header_limit()),
        Verdict::blameless);
  }
  if (const Result<void> started = connection.session.start(*this, head, false); !started)
    return turn_away(started.error());
  connection_ = &connection;
  ++(is_stream() ? connection.streams : connection.calls);
  on_placed();
} catch (const std::bad_alloc&) {
  conclude(Error(std::errc::not_enough_memory, "send"), Verdict::blameless);
}

void Exchange::leave_replica() noexcept {
  if (replica_ != nullptr)
    std::exchange(replica_, nullptr)->release(*this, std::exchange(connection_, nullptr));
}

bool Exchange::abandon() noexcept {
  const bool may_be_seen = connection_ != nullptr && was_sent();
  leave_replica();
  reset();
  return may_be_seen;
}

Result<void> Exchange::take_message(Message& into, bool& was_compressed) {
  const Frame frame = messages_.pop();
  was_compressed = frame.is_compressed;
  if (frame.is_compressed && reply_.encoding() == Encoding::unknown) [[unlikely]]
    return bad_reply("the reply is compressed with something other than gzip");
  return parse_message(frame, reply_.encoding(), request_.setup.options.max_receive, into);
}

void Exchange::on_fields_end(bool is_too_large) {
  connection_->has_answered = true;
  if (is_too_large) {
    return reject(status_error(Code::resource_exhausted, "call")
                      .with_reason("the reply's metadata is too large")
                      .with_limit(http2::ClientSession::Options().most_header_bytes),
                  Verdict::blameless);
  }
  if (const Result<void> valid = reply_.end_block(has_all_input()); !valid)
    return reject(valid.error(), judge_status(mt::grpc::code_of(valid.error())));
  if (reply_.has_head() && !has_all_input()) on_head();
}

void Exchange::on_data(std::string_view piece) {
  messages_.put(piece);
  if (request_.method.server_streams) return on_messages();
  if (const Result<void> valid = messages_.check_front(request_.setup.options.max_receive); !valid)
    return reject(valid.error(), valid.error().limit() ? Verdict::blameless : Verdict::lasting);
  if (const std::size_t front = messages_.front_size(); front != 0 && messages_.size() > front)
    return reject(bad_reply("the reply has more than one message"), Verdict::lasting);
  consume(piece.size());
}

void Exchange::on_input_end() {
  if (replica_ == nullptr) return;              // Its last fields have failed it.
  if (!has_sent_all_) reset(NGHTTP2_NO_ERROR);  // A server need not do that, and the stream would stay open.
  if (!reply_.is_ok()) {
    const Error why = reply_.failure();
    return reject(why, judge_status(mt::grpc::code_of(why)));
  }
  if (!request_.method.server_streams && !messages_.has_message()) {
    return reject(bad_reply(messages_.size() == 0 ? "the reply has no message" : "the reply is cut short"),
                  Verdict::lasting);
  }
  leave_replica();
  on_end(Verdict::answered);
}

void Exchange::on_close(const Error* why) noexcept {
  if (replica_ == nullptr || why == nullptr) return;  // It had ended with the server's side.
  if (*why == Errc::too_large) return conclude(*why, Verdict::blameless);
  if (!why->may_have_been_sent() && !reply_.has_head()) return conclude(*why, Verdict::unseen);
  if (why->step() == "stream" && is_nearly_due())
    return conclude(Error(Errc::timed_out, "recv").with_sent(), Verdict::late);
  const bool may_pass = why->step() != "stream" || *why == Code::unavailable;
  conclude(why->with_sent(), may_pass ? Verdict::transient : Verdict::lasting);
}

// The server counts `grpc-timeout` by a clock of its own, which may be coarser or faster than ours.
bool Exchange::is_nearly_due() const noexcept {
  using namespace std::chrono_literals;
  return deadline_ - now() <= std::clamp<Duration>((deadline_ - began_) / 16, 1ms, 50ms);
}

Verdict Exchange::judge_status(Code code) const noexcept {
  switch (code) {
    case Code::unavailable: return reply_.pushes_back() ? Verdict::lasting : Verdict::transient;
    case Code::deadline_exceeded: return is_nearly_due() ? Verdict::late : Verdict::lasting;
    case Code::unknown:
    case Code::unimplemented:
    case Code::internal:
    case Code::data_loss: return Verdict::lasting;
    default: return Verdict::answered;
  }
}

void Exchange::reject(const Error& why, Verdict verdict) noexcept {
  if (!has_all_input() || !has_sent_all_) reset();
  std::array<char, 128> name;
  const char* end = fmt::format_to_n(name.data(), name.size(), "{}{}",
                                     AddressText(replica_->target.address).view(), request_.method.path)
                        .out;
  conclude(why.with_peer({name.data(), end}).with_sent(), verdict);
}

void Exchange::conclude(const Error& why, Verdict verdict) noexcept {
  failure_ = is_status(why) ? why : with_peer(why, replica_->target.address);
  leave_replica();
  on_end(verdict);
}

}  // namespace mt::detail::grpc
