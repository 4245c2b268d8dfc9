#include <micro_thread/mailbox/internal/receiver_state.h>

#include <micro_thread/base/internal/fork_epoch.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sched/internal/scheduler.h>

namespace mt::detail {
namespace {

constexpr const char* receive_step = "receive";

// Each sets the count's parity outright, so a death or an exception in mid-nap cannot invert its meaning.
void begin_nap(SharedHeader& header) noexcept { header.naps.store((header.naps.load() + 1) | 1U); }
void end_nap(SharedHeader& header) noexcept { header.naps.store((header.naps.load() | 1U) + 1); }

}  // namespace

ReceiverState::ReceiverState(std::shared_ptr<SharedRegion> region) noexcept
    : region_(std::move(region)),
      epoch_(region_->header().receiver.load().epoch + 1),
      fork_epoch_(fork_epoch()) {
  SharedHeader& header = region_->header();
  end_nap(header);
  header.receiver.store({epoch_, ::getpid()});
  region_->ring_all_bells();  // Senders must watch this process now, and the last may have owed them a ring.
}

ReceiverState::~ReceiverState() {
  if (fork_epoch_ != fork_epoch()) return;
  region_->header().receiver.store({epoch_, 0});
  region_->ring_all_bells();
  region_->leave_role(region_->receiver_role());
}

std::optional<ProcessMessage> ReceiverState::take_from(std::size_t sender) {
  SharedRing& ring = region_->ring(sender);
  for (SharedRing::Mark head = ring.head.load(); head != ring.tail.load();) {
    Record record;
    const std::uint32_t body =
        region_->read(sender, head.bytes, {reinterpret_cast<char*>(&record), sizeof record});
    const bool is_call = record.ticket != 0;
    const Deadline deadline = TimePoint(Duration(record.deadline));
    std::optional<ProcessMessage> message;
    // A call made to an earlier receiver has failed, or is about to, and its reply slot may be another's.
    std::optional<RequestContext> context = is_call && record.epoch == epoch_ && !deadline.passed()
                                                ? region_->read_context(sender, record.slot, record.ticket)
                                                : std::nullopt;
    if (!is_call || context) {
      message = ProcessMessage();
      if (context) message->context_ = std::move(*context);
      message->bytes_.resize(record.size);
      region_->read(sender, body, {message->bytes_.data(), message->bytes_.size()});
      message->deadline_ = deadline;
      message->sender_ = sender;
      message->slot_ = record.slot;
      message->ticket_ = record.ticket;
      if (is_call) message->receiver_ = shared_from_this();
    }
    head = {body + record.size, head.messages + 1};
    ring.head.store(head);
    // The sender asks anew each time that it finds too little room.
    if (ring.line_waits.load() != 0 && ring.line_waits.exchange(0) != 0) region_->ring_bell(sender);
    if (message) return message;
  }
  return std::nullopt;
}

bool ReceiverState::has_mail() const noexcept {
  for (std::size_t sender = 0; sender < region_->options().max_senders; ++sender) {
    if (const SharedRing& ring = region_->ring(sender); ring.head.load() != ring.tail.load()) return true;
  }
  return false;
}

bool ReceiverState::a_sender_is_putting() const noexcept {
  for (std::size_t sender = 0; sender < region_->options().max_senders; ++sender) {
    if (region_->ring(sender).putting.load() != 0 && region_->holder(sender) != 0) return true;
  }
  return false;
}

Result<ProcessMessage> ReceiverState::try_receive() {
  if (fork_epoch_ != fork_epoch()) return region_->error(Errc::forked, receive_step);
  // Judged before the look, so that a message which was accepted just before the close is not left behind.
  const bool finished = region_->header().closed.load() != 0 && !a_sender_is_putting();
  const std::size_t senders = region_->options().max_senders;
  for (std::size_t looked = 0; looked < senders; ++looked) {
    const std::size_t sender = std::exchange(next_sender_, (next_sender_ + 1) % senders);
    const SharedRing& ring = region_->ring(sender);
    if (ring.head.load() == ring.tail.load()) continue;  // Most are empty, and `take_from` costs more.
    if (std::optional<ProcessMessage> message = take_from(sender)) return std::move(*message);
  }
  return region_->error(finished ? Errc::closed : Errc::empty, receive_step);
}

Result<ProcessMessage> ReceiverState::receive(Deadline deadline) {
  if (auto begun = begin_timed_wait(deadline, receive_step); !begun)
    return begun.error().with_peer(region_->options().name);
  if (waiting_) return region_->error(Errc::busy, receive_step);
  SharedHeader& header = region_->header();
  Scheduler& scheduler = *Scheduler::current();
  if (scheduler.should_spin_for_process() && !has_mail() && !deadline.passed())
    scheduler.spin_for_process([&] { return has_mail() || header.closed.load() != 0; }, deadline);
  while (true) {
    if (Result<ProcessMessage> message = try_receive(); !message.failed_with(Errc::empty)) return message;
    begin_nap(header);  // A sender either sees this and rings, or has its message found by the look below.
    Result<ProcessMessage> message = try_receive();
    Result<void> woken;
    if (message.failed_with(Errc::empty)) {
      waiting_ = true;
      const TimePoint began = now();
      // Once closed, only a sender in mid-put is awaited. It rings for no refusal, and may die.
      woken = header.closed.load() != 0
                  ? sleep_until(std::min<Deadline>(deadline, std::chrono::milliseconds(1)))
                  : region_->wait_for_bell(region_->receiver_role(), deadline, receive_step);
      waiting_ = false;
      if (woken) {
        region_->silence_bell(region_->receiver_role());
        scheduler.on_woken_by_process(began);
      }
    }
    end_nap(header);
    if (!message.failed_with(Errc::empty)) return message;
    if (woken && deadline.passed()) woken = region_->error(Errc::timed_out, receive_step);
    if (!woken) {
      message = try_receive();
      return message.failed_with(Errc::empty) ? woken.error() : std::move(message);
    }
  }
}

Result<void> ReceiverState::answer(const ProcessMessage& call, const std::string_view* bytes) noexcept {
  if (fork_epoch_ != fork_epoch()) return region_->error(Errc::forked, "reply");
  const std::size_t limit = region_->options().max_message;
  const bool oversized = bytes != nullptr && bytes->size() > limit;
  SharedReply& slot = region_->reply(call.sender_, call.slot_);
  std::uint64_t expected = SharedReply::word(call.ticket_, SharedReply::waiting);
  if (slot.status.compare_exchange_strong(expected, SharedReply::word(call.ticket_, SharedReply::writing))) {
    SharedReply::State outcome = oversized ? SharedReply::oversized : SharedReply::dropped;
    if (bytes != nullptr && !oversized) {
      slot.size.store(bytes->copy(SharedRegion::bytes_of(slot), limit), std::memory_order_relaxed);
      outcome = SharedReply::answered;
    }
    slot.status.store(SharedReply::word(call.ticket_, outcome));
    SharedRing& ring = region_->ring(call.sender_);
    ++ring.answers;
    if (ring.is_watching.load() == 0) region_->ring_bell(call.sender_);
  }
  if (oversized) return region_->error(Errc::too_large, "reply").with_limit(limit);
  return {};
}

}  // namespace mt::detail
