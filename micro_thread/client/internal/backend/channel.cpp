#include <micro_thread/client/internal/backend/channel.h>

#include <micro_thread/client/internal/backend/as_caller.h>
#include <micro_thread/net/tls_error.h>
#include <micro_thread/sched/detail/no_park.h>

namespace mt::detail {
namespace {

// A peer that has vanished never closes its end. With no reply for this long after a caller gave up, the
// connection is replaced.
constexpr Duration longest_silence = std::chrono::seconds(5);

// So many abandoned requests on an ordered connection are not worth queueing behind.
constexpr std::size_t most_abandoned_in_order = 32;

[[gnu::always_inline]] inline std::optional<std::uint64_t> read_id(const Codec& codec,
                                                                   std::string_view frame) {
  const NoPark guard("Codec::read_id");
  return codec.read_id(frame);
}

[[gnu::always_inline]] inline void write_id(const Codec& codec, Buffer& frame, std::uint64_t id) {
  const NoPark guard("Codec::write_id");
  codec.write_id(frame, id);
}

TryTable new_table(const Codec& codec, GroupState& group) {
  constexpr std::uint64_t endless = std::uint64_t{1} << 62U;
  if (!codec.read_id) return {true, 1, endless};
  const std::uint64_t last = std::min(UINT64_MAX >> (64 - codec.id_bits), endless);
  // A new UDP socket may get the port of an old one, and so its late replies.
  return {false, codec.framing ? 1 : 1 + group.random_below(last / 2), last};
}

}  // namespace

Result<std::uint64_t> check_request(const Codec& codec, std::string_view request) try {
  constexpr const char* step = "check the request";
  if (codec.framing) {
    const Result<std::size_t> length =
        (codec.request_framing ? *codec.request_framing : *codec.framing).measure(request);
    if (!length) return length.error().with_step(step);
    if (*length == 0 || *length != request.size())
      return Error(Errc::bad_frame, step).with_reason("it is not one whole frame");
  } else if (request.size() > Transport::largest_datagram) {
    return Error(Errc::too_large, step).with_limit(Transport::largest_datagram);
  }
  const std::optional<std::uint64_t> id = codec.read_id && !request.empty() ? read_id(codec, request) : 0;
  if (request.empty() || !id) return Error(Errc::bad_frame, step).with_reason("it has no place for an id");
  return *id;
} catch (...) {
  return Error(Errc::threw, "check the request").with_reason("the codec threw");
}

Channel::Channel(const Codec& codec, Replica& replica, std::unique_ptr<Transport> transport)
    : codec_(codec),
      group_(replica.group),
      replica_(replica),
      reader_(group_.scheduler->running()),
      transport_(std::move(transport)),
      table_(new_table(codec, group_)) {
  ++group_.stats.connections_opened;
}

Result<void> Channel::deliver_replies() try {
  while (!fatal_error_) {
    const Result<std::string_view> frame = transport_->next();
    if (!frame) return frame.error();
    if (frame->empty()) {
      on_no_more_frames();
      return {};
    }
    deliver(*frame);
  }
  return *fatal_error_;
} catch (const std::bad_alloc&) {
  return Error(std::errc::not_enough_memory, "recv");
} catch (...) {
  return Error(Errc::threw, "recv").with_reason("the codec threw");
}

inline void Channel::on_no_more_frames() noexcept {
  // Not before its first request, or a peer that always asks would never get one.
  if (transport_->tls && transport_->was_asked_to_leave() && was_used()) retired_ = true;
}

Result<std::string_view> Channel::next_frame() {
  if (fatal_error_) return *fatal_error_;
  Result<std::string_view> frame = transport_->next();
  if (frame && frame->empty()) on_no_more_frames();
  return frame;
}

Result<ChannelTry*> Channel::find_asker() noexcept {
  ChannelTry* one = table_.find(table_.next_answer());
  if (table_.unanswered() == 0 || (one != nullptr && !has_left(*one))) abort_for_stray();
  if (fatal_error_) return *fatal_error_;
  silent_at_ = TimePoint::max();
  return one;
}

void Channel::on_answered() noexcept {
  const bool was_awaited = table_.take(table_.next_answer()) != nullptr;
  table_.answer_next();
  answered_ = true;
  if (was_awaited) return;
  ++group_.stats.late_replies;
  replica_.on_late_reply();
}

Result<bool> Channel::wait() {
  static constexpr Subject::Kind awaited{WaitClass::backend, [](const void* address, WaitText& text) {
                                           text.subject = static_cast<const Endpoint*>(address)->to_string();
                                         }};
  if (fatal_error_) return *fatal_error_;
  if (retired_ && (drains_ ? table_.unanswered() : table_.awaited()) == 0) return false;
  if (table_.unanswered() > table_.awaited()) (void)watch_for_silence();
  const Wake wake = group_.scheduler->park(std::min(transport_->wake_by(), silent_at_), "read replies from",
                                           {&awaited, &replica_.target.address});
  if (wake == Wake::cancelled) return Error(Errc::closed, "call");
  if (wake == Wake::timed_out && now() >= silent_at_) {
    silent_at_ = TimePoint::max();
    retired_ = true;
    drains_ = false;
  }
  return true;
}

void Channel::deliver(std::string_view frame) {
  const bool ordered = is_ordered_;
  const std::uint64_t number = ordered ? table_.next_answer() : read_id(codec_, frame).value_or(0);
  if (!table_.was_given(number)) {
    if (ordered) return abort_for_stray();
    ++group_.stats.unknown_replies;
    return;
  }
  silent_at_ = TimePoint::max();
  Buffer reply(frame);
  table_.answer_next();
  ChannelTry* one = table_.take(number);
  if (one == nullptr) {
    ++group_.stats.late_replies;
    answered_ = true;
    return replica_.on_late_reply();
  }
  if (ordered && !has_left(*one)) {
    abort_for_stray();
    one->sent = false;
    return one->fail(*fatal_error_);
  }
  one->reply = std::move(reply);
  // Here and not in the caller: if the order is lost, no later reply may be handed out.
  if (const Result<void> accepted = accept_reply(*one); !accepted) {
    if (ordered && accepted.error() == Errc::bad_frame) {
      abort(Error(Errc::bad_frame, "recv").with_reason("an earlier reply was out of step"));
    }
    return one->fail(accepted.error());
  }
  answered_ = true;
  one->finish();
}

void Channel::abort_for_stray() noexcept {
  ++group_.stats.unknown_replies;
  abort(Error(Errc::bad_frame, "recv").with_reason("the peer sent a reply that no request asked for"));
}

Result<void> Channel::accept_reply(ChannelTry& one) const noexcept try {
  if (!codec_.write_id && !codec_.check_reply) return {};
  const AsCaller as_caller(reader_, one);
  if (codec_.write_id) write_id(codec_, one.reply, one.callers_id);
  if (!codec_.check_reply) return {};
  const NoPark guard("Codec::check_reply");
  return codec_.check_reply(one.request, one.reply);
} catch (...) {
  return Error(Errc::bad_frame, "recv").with_reason("the codec threw");
}

bool Channel::has_room() {
  // A caller may run between a read and the reader. The next request must not take those bytes for its reply.
  if (table_.unanswered() == 0 && is_ordered_ && !fatal_error_ && !transport_->unread().empty())
    abort_for_stray();
  if (!table_.reserve()) retire();
  transport_->wants_room = transport_->unsent() >= group_.options.max_buffered;
  return is_usable() && !transport_->wants_room;
}

Result<std::string_view> Channel::stamp(const ChannelTry& one, TimePoint time) try {
  const bool has_timeout = codec_.write_timeout && one.deadline != TimePoint::max();
  if (!codec_.write_id && !has_timeout) return one.request;
  const AsCaller as_caller(group_.scheduler->running(), one);
  stamped_.clear();
  stamped_.append(one.request);
  if (codec_.write_id) write_id(codec_, stamped_, table_.reserved());
  if (has_timeout) {
    const NoPark guard("Codec::write_timeout");
    codec_.write_timeout(stamped_, one.deadline - time);
  }
  if (codec_.read_id && read_id(codec_, stamped_) != table_.reserved()) {
    return Error(Errc::bad_frame, "send")
        .with_reason("read_id does not give back what write_id wrote; see id_bits");
  }
  if (stamped_.size() != one.request.size()) {
    if (auto whole = check_request(codec_, stamped_); !whole) return whole.error();
  }
  return stamped_.view();
} catch (...) {
  return Error(Errc::threw, "send").with_reason("the codec threw");
}

void Channel::send(ChannelTry& one, TimePoint time) {
  const Result<std::string_view> frame = stamp(one, time);
  if (!frame) {
    one.non_retryable = one.blameless = true;
    return one.fail(frame.error());
  }
  transport_->write(*frame);
  one.channel = this;
  one.sent = true;
  one.offset = std::exchange(written_, written_ + frame->size());
  table_.add(one);
}

void Channel::withdraw(ChannelTry& one) noexcept {
  if (table_.unanswered() == table_.awaited()) abandoned_since_ = now();
  table_.take(one.number);
  if (retired_ || watch_for_silence()) group_.scheduler->wake(reader_);
}

bool Channel::is_clogged(const ChannelTry& one, TimePoint time) const noexcept {
  if (!is_ordered_ || !is_usable()) return false;
  const bool waited_in_vain = time >= one.deadline && one.started >= abandoned_since_ &&
                              one.deadline - one.started >= group_.reply_times.fastest();
  const std::size_t abandoned = table_.unanswered() - table_.awaited();
  return abandoned >= most_abandoned_in_order || (abandoned > 1 && waited_in_vain);
}

// False if it was watching already.
bool Channel::watch_for_silence() noexcept {
  if (silent_at_ != TimePoint::max()) return false;
  silent_at_ = now() + longest_silence;
  return true;
}

void Channel::retire() noexcept {
  retired_ = true;
  group_.scheduler->wake(reader_);
}

void Channel::drain() noexcept {
  drains_ = true;
  retire();
}

void Channel::abort(const Error& why) noexcept {
  if (!fatal_error_) fatal_error_ = why;
  group_.scheduler->wake(reader_);
}

// The number of the try whose reply is too large, or 0 if there is no telling.
std::uint64_t Channel::find_oversized() const noexcept try {
  const std::string_view start = transport_->unread();
  if (start.empty()) return 0;
  const std::uint64_t number = is_ordered_ ? table_.next_answer() : read_id(codec_, start).value_or(0);
  return table_.was_given(number) ? number : 0;
} catch (...) {
  return 0;
}

void Channel::fail_all(const Error& why) noexcept {
  retired_ = true;
  const std::uint64_t culprit = why == Errc::too_large ? find_oversized() : 0;
  const bool is_alone = table_.awaited() == 1;
  // One broken connection is one failure, and none if a replica that works had too much to say.
  bool excused = culprit != 0 && answered_;
  for (ChannelTry* one : std::move(table_).take_all()) {
    one->sent = has_left(*one);
    one->non_retryable = culprit != 0 ? one->number == culprit : is_alone && why == Errc::too_large;
    // TLS 1.3 tells a client only on its first read that its certificate was refused.
    if (is_certificate_failure(why)) one->non_retryable = true;
    one->blameless = std::exchange(excused, true);
    one->fail(
        culprit == 0 || one->non_retryable
            ? why
            : Error(std::errc::connection_aborted, "recv").with_reason("another call's reply was too large"));
  }
}

}  // namespace mt::detail
