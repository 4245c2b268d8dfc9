#include <micro_thread/client/internal/backend/channel.h>

#include <micro_thread/client/internal/backend/replica.h>

namespace mt::detail {
namespace {

// A peer that has vanished never closes its end. With no reply for this long after a caller gave up, the
// connection is replaced.
constexpr Duration longest_silence = std::chrono::seconds(5);

TryTable new_table(BackendShared& shared) {
  constexpr std::uint64_t endless = std::uint64_t{1} << 62U;
  if (shared.is_ordered()) return {true, 1, endless};
  const std::uint64_t last = std::min(UINT64_MAX >> (64 - shared.codec.id_bits), endless);
  // A new UDP socket may get the port of an old one, and so its late replies.
  return {false, shared.codec.framing ? 1 : 1 + shared.random_below(last / 2), last};
}

}  // namespace

Result<void> check_request(const Codec& codec, std::string_view request) try {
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
  if (request.empty() || (codec.read_id && !codec.read_id(request))) {
    return Error(Errc::bad_frame, step).with_reason("it has no place for an id");
  }
  return {};
} catch (...) {
  return Error(Errc::threw, "check the request").with_reason("the codec threw");
}

Channel::Channel(BackendShared& shared, Replica& replica, std::unique_ptr<Transport> transport)
    : shared_(shared),
      replica_(replica),
      reader_(shared.scheduler->running()),
      transport_(std::move(transport)),
      table_(new_table(shared)) {
  ++shared.stats.connections_opened;
}

Result<void> Channel::run() {
  Result<void> ended;
  try {
    ended = read();
  } catch (const std::bad_alloc&) {
    ended = Error(std::errc::not_enough_memory, "recv");
  } catch (...) {
    ended = Error(Errc::threw, "recv").with_reason("the codec threw");
  }
  retired_ = true;
  unlink();
  if (!ended) fail_all(ended.error());
  return ended;
}

Result<void> Channel::read() {
  static constexpr Subject::Kind awaited{WaitClass::backend, [](const void* replica, WaitText& text) {
                                           text.subject =
                                               static_cast<const Replica*>(replica)->address.to_string();
                                         }};
  while (!doom_) {
    const Result<std::string_view> frame = transport_->next();
    if (!frame) return frame.error();
    if (!frame->empty()) {
      deliver(*frame);
      continue;
    }
    replica_.send_waiting();
    if (doom_) break;
    if (retired_ && table_.awaited() == 0) return {};
    if (table_.unanswered() > table_.awaited()) (void)watch_for_silence();
    const Wake wake = shared_.scheduler->park(std::min(transport_->wake_by(), silent_at_),
                                              "read replies from", {&awaited, &replica_});
    if (wake == Wake::cancelled) return Error(Errc::closed, "call");
    if (wake == Wake::timed_out && now() >= silent_at_) {
      silent_at_ = TimePoint::max();
      retired_ = true;
    }
  }
  return *doom_;
}

void Channel::deliver(std::string_view frame) {
  const bool ordered = shared_.is_ordered();
  const std::uint64_t number = ordered ? table_.next_answer() : shared_.codec.read_id(frame).value_or(0);
  if (!table_.was_given(number)) {
    if (ordered) return abort_for_stray();
    ++shared_.stats.unknown_replies;
    return;
  }
  silent_at_ = TimePoint::max();
  Buffer reply(frame);
  table_.answer_next();
  Try* one = table_.take(number);
  if (one == nullptr) {
    ++shared_.stats.late_replies;
    return note_answer();
  }
  if (ordered && !has_left(*one)) {
    abort_for_stray();
    one->sent = false;
    return one->fail(*doom_);
  }
  one->reply = std::move(reply);
  // Here and not in the caller: if the order is lost, no later reply may be handed out.
  if (const Result<void> accepted = accept_reply(*one); !accepted) {
    if (ordered && accepted.error() == Errc::bad_frame) {
      abort(Error(Errc::bad_frame, "recv").with_reason("an earlier reply was out of step"));
    }
    return one->fail(accepted.error());
  }
  note_answer();
  one->finish();
}

void Channel::note_answer() noexcept {
  if (!std::exchange(answered_, true)) replica_.forget_back_off();
}

void Channel::abort_for_stray() noexcept {
  ++shared_.stats.unknown_replies;
  abort(Error(Errc::bad_frame, "recv").with_reason("the peer sent a reply that no request asked for"));
}

Result<void> Channel::accept_reply(Try& one) const noexcept try {
  const Codec& codec = shared_.codec;
  if (codec.write_id) codec.write_id(one.reply, codec.read_id(one.request).value_or(0));
  return codec.check_reply ? codec.check_reply(one.request, one.reply) : Result<void>();
} catch (...) {
  return Error(Errc::bad_frame, "recv").with_reason("the codec threw");
}

bool Channel::has_room() {
  // A caller may run between a read and the reader. The next request must not take those bytes for its reply.
  if (table_.unanswered() == 0 && shared_.is_ordered() && !doom_ && !transport_->unread().empty())
    abort_for_stray();
  if (!table_.reserve()) retire();
  transport_->wants_room = transport_->unsent() >= shared_.options.max_buffered;
  return is_usable() && !transport_->wants_room;
}

Result<std::string_view> Channel::stamp(const Try& one, TimePoint time) try {
  const Codec& codec = shared_.codec;
  const bool has_timeout = codec.write_timeout && one.deadline != TimePoint::max();
  if (!codec.write_id && !has_timeout) return one.request;
  stamped_.clear();
  stamped_.append(one.request);
  if (codec.write_id) codec.write_id(stamped_, table_.reserved());
  if (has_timeout) codec.write_timeout(stamped_, one.deadline - time);
  if (codec.read_id && codec.read_id(stamped_) != table_.reserved()) {
    return Error(Errc::bad_frame, "send")
        .with_reason("read_id does not give back what write_id wrote; see id_bits");
  }
  if (stamped_.size() != one.request.size()) {
    if (auto whole = check_request(codec, stamped_); !whole) return whole.error();
  }
  return stamped_.view();
} catch (...) {
  return Error(Errc::threw, "send").with_reason("the codec threw");
}

void Channel::send(Try& one, TimePoint time) {
  const Result<std::string_view> frame = stamp(one, time);
  if (!frame) {
    one.hopeless = one.blameless = true;
    return one.fail(frame.error());
  }
  transport_->write(*frame);
  one.channel = this;
  one.sent = true;
  one.offset = std::exchange(written_, written_ + frame->size());
  table_.add(one);
}

void Channel::withdraw(Try& one) noexcept {
  table_.take(one.number);
  one.channel = nullptr;
  if (retired_ || watch_for_silence()) shared_.scheduler->wake(reader_);
}

// False if it was watching already.
bool Channel::watch_for_silence() noexcept {
  if (silent_at_ != TimePoint::max()) return false;
  silent_at_ = now() + longest_silence;
  return true;
}

void Channel::retire() noexcept {
  retired_ = true;
  shared_.scheduler->wake(reader_);
}

void Channel::abort(const Error& why) noexcept {
  if (!doom_) doom_ = why;
  shared_.scheduler->wake(reader_);
}

// The number of the try whose reply is too large, or 0 if there is no telling.
std::uint64_t Channel::find_oversized() const noexcept try {
  const std::string_view start = transport_->unread();
  if (start.empty()) return 0;
  const std::uint64_t number =
      shared_.is_ordered() ? table_.next_answer() : shared_.codec.read_id(start).value_or(0);
  return table_.was_given(number) ? number : 0;
} catch (...) {
  return 0;
}

void Channel::fail_all(const Error& why) noexcept {
  const std::uint64_t culprit = why == Errc::too_large ? find_oversized() : 0;
  const bool is_alone = table_.awaited() == 1;
  // One broken connection is one failure, and none if a replica that works had too much to say.
  bool excused = culprit != 0 && answered_;
  for (Try* one : std::move(table_).take_all()) {
    one->sent = has_left(*one);
    one->hopeless = culprit != 0 ? one->number == culprit : is_alone && why == Errc::too_large;
    one->blameless = std::exchange(excused, true);
    one->fail(
        culprit == 0 || one->hopeless
            ? why
            : Error(std::errc::connection_aborted, "recv").with_reason("another call's reply was too large"));
  }
}

}  // namespace mt::detail
