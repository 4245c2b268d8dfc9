// A sender's ring, and its watch on the receiver. sender_calls.cpp has the calls.

#include <micro_thread/mailbox/internal/sender_state.h>

#include <micro_thread/base/internal/fork_epoch.h>
#include <micro_thread/net/internal/wait_events.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sched/task.h>
#include <sys/syscall.h>

namespace mt::detail {
namespace {

// How often to look again when no descriptor or micro-thread can be had to wait with.
constexpr auto retry_interval = std::chrono::milliseconds(20);

}  // namespace

SenderState::SenderState(std::shared_ptr<SharedRegion> region, std::size_t role)
    : SendQueue(region->options().name, region->options().capacity),
      region_(std::move(region)),
      role_(role),
      ring_(region_->ring(role)),
      fork_epoch_(fork_epoch()),
      slots_(region_->options().max_calls) {
  // A predecessor may have died with calls under way, or between its last message and its ring.
  ring_.putting.store(0);
  ring_.is_watching.store(0);
  free_slots_.reserve(slots_.size());
  const bool had_calls = ring_.tickets.load() != 0;  // Otherwise spare the slots' pages.
  for (std::size_t index = slots_.size(); index-- > 0;) {
    if (had_calls) {
      slots_[index].ticket = region_->reply(role_, index).status.load() / 8;
      let_go(index);
    } else {
      free_slots_.push_back(index);
    }
  }
  region_->ring_bell(region_->receiver_role());
}

SenderState::~SenderState() {
  if (check_process()) shut();
}

Result<void> SenderState::check_process() const noexcept {
  if (fork_epoch_ != fork_epoch()) return error(Errc::forked, "send");
  return {};
}

Result<void> SenderState::accepts(const void* message) noexcept {
  const auto& outgoing = *static_cast<const Outgoing*>(message);
  const std::size_t limit = region_->options().max_message;
  if (outgoing.bytes.size() > limit) return error(Errc::too_large, "send").with_limit(limit);
  if (shut_ || region_->header().closed.load() != 0) return error(Errc::closed, "send");
  if (outgoing.record.ticket != 0 && is_settled(outgoing.record.slot))
    return error(Errc::no_receiver, "call");
  return {};
}

bool SenderState::put(void* message) noexcept {
  auto& [bytes, record] = *static_cast<Outgoing*>(message);
  const SharedRing::Mark tail = ring_.tail.load(std::memory_order_relaxed);
  std::size_t length = 0;
  const auto has_room = [&, size = bytes.size()] {
    const SharedRing::Mark head = ring_.head.load();
    length = tail.messages - head.messages + 1;
    return length <= capacity() &&
           tail.bytes - head.bytes + sizeof(Record) + size <= region_->options().ring_bytes;
  };
  if (!has_room()) {
    if (line_.empty()) return false;
    ring_.line_waits.store(1);  // The receiver either sees this and rings, or has its room found here.
    if (!has_room()) return false;
  }

  SharedHeader& header = region_->header();
  ring_.putting.store(1);
  const bool open = header.closed.load() == 0;  // If not, the close's ring has this message refused.
  if (open) {
    record.size = static_cast<std::uint32_t>(bytes.size());
    const std::uint32_t body =
        region_->write(role_, tail.bytes, {reinterpret_cast<const char*>(&record), sizeof record});
    ring_.tail.store({region_->write(role_, body, bytes), tail.messages + 1});  // Only now does it exist.
  }
  ring_.putting.store(0, std::memory_order_release);
  if (!open) return false;

  ring_.accepted.fetch_add(1, std::memory_order_relaxed);
  if (length > ring_.high_water.load(std::memory_order_relaxed)) ring_.high_water.store(length);
  if (const std::uint64_t nap = header.naps.load(); nap % 2 == 1 && std::exchange(rung_nap_, nap) != nap) {
    region_->ring_bell(region_->receiver_role());
  }
  return true;
}

// `put` asks for a ring whenever the line's first message does not fit.
void SenderState::set_line_waits(bool /*waits*/) noexcept {}

void SenderState::watch_receiver(ReceiverId receiver) {
  const UniqueFd process(static_cast<int>(::syscall(SYS_pidfd_open, receiver.pid, 0)));
  // The role's lock tells that the number still means the receiver, and not a later process.
  while (region_->holder(region_->receiver_role()) == receiver.pid) {
    const bool ended = process && wait_events(process.get(), EPOLLIN, {}, "watch a receiver");
    if (ended) break;
    if (!sleep(retry_interval)) return;
  }
  region_->header().receiver.compare_exchange_strong(receiver, {receiver.epoch, 0});
  region_->ring_bell(role_);
}

// A call that no one will answer must not wait behind messages that keep their places for the next receiver.
void SenderState::review_line() noexcept {
  const ReceiverId receiver = region_->header().receiver.load();
  if (std::exchange(line_receiver_, receiver) != receiver) {
    for (PendingSend& pending : line_) {
      const Result<void> accepted = accepts(pending.message);
      if (accepted) continue;
      count_refusal();
      pending.unlink();
      pending.on_done(&accepted.error());
    }
  }
  serve_line();
}

void SenderState::answer_bell() {
  ReceiverId watched;
  Task<> watch;
  for (Result<void> woken; woken || woken.failed_with(Errc::timed_out);) {
    {
      const std::lock_guard lock(mutex_);
      if (shut_) return;
      region_->silence_bell(role_);  // Under the lock, or it could swallow a ring meant for a successor.
      review();
    }
    const ReceiverId receiver = region_->header().receiver.load();
    if (receiver != watched) {
      watch = {};
      Result<Task<>> started = receiver.pid == 0 || receiver.pid == ::getpid()
                                   ? Task<>()
                                   : spawn([this, receiver] { watch_receiver(receiver); });
      if (started) {
        watch = std::move(*started);
        watched = receiver;
      }
    }
    woken =
        region_->wait_for_bell(role_, receiver == watched ? Deadline() : retry_interval, "serve a sender");
  }
  shut();
}

// The bell cannot bring the news of `shut`, as a successor may silence it first.
void SenderState::serve() {
  while (true) {
    const Result<Task<>> answering = spawn([this] { answer_bell(); }, {.name = "mailbox bell"});
    if (!was_shut_.wait(answering ? Deadline() : retry_interval).failed_with(Errc::timed_out)) break;
  }
  shut();
}

void SenderState::shut() noexcept {
  const std::lock_guard lock(mutex_);
  if (std::exchange(shut_, true)) return;
  review();
  region_->leave_role(role_);
  was_shut_.set();
}

}  // namespace mt::detail
