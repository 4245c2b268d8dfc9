// The receiver's wait, on one mailbox or several.

#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/mailbox/detail/mailbox_core.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sync/internal/waiter.h>

#include <thread>

namespace mt::detail {
namespace {

constexpr const char* wait_step = "receive";

constexpr Subject::Kind awaited{
    WaitClass::other, [](const void* mailboxes, WaitText& text) {
      for (const MailboxCore* mailbox : *static_cast<const std::span<MailboxCore* const>*>(mailboxes))
        text.subject += (text.subject.empty() ? "" : " or ") + mailbox->name();
    }};

/// One sleep, which the first of several mailboxes ends. It has its own lock, as each of them has another.
class Sleeper final : public MailListener {
 public:
  void on_mail() noexcept override {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(over_, true) && waiter_) waiter_->grant();
  }

  Wake sleep(Deadline deadline, const std::span<MailboxCore* const>& mailboxes) noexcept {
    ObjectLock lock(mutex_);
    if (over_) return Wake::ready;
    const Wake wake = waiter_.emplace().wait(lock, deadline.time(), wait_step, {&awaited, &mailboxes});
    if (lock) over_ = true;
    return wake;
  }

 private:
  detail::ThreadMutex mutex_;
  std::optional<Waiter> waiter_;
  bool over_ = false;
};

Result<void> begin_receive(Deadline deadline) noexcept {
  return Scheduler::current() != nullptr ? begin_timed_wait(deadline, wait_step) : Result<void>();
}

}  // namespace

Result<std::size_t> MailboxCore::wait(std::span<MailboxCore* const> mailboxes, Deadline deadline) {
  if (mailboxes.empty())
    return Error(std::errc::invalid_argument, wait_step).with_reason("there is no mailbox to wait on");
  if (auto begun = begin_receive(deadline); !begun) return begun.error();
  return wait_begun(mailboxes, deadline);
}

Result<std::size_t> MailboxCore::wait_begun(std::span<MailboxCore* const> mailboxes, Deadline deadline) {
  if (std::ranges::any_of(mailboxes, &MailboxCore::receiver_waits_)) return Error(Errc::busy, wait_step);

  // Each look starts one past the last mailbox that was picked, so that a busy one cannot hide the others.
  const auto last_picked = std::ranges::max_element(mailboxes, {}, &MailboxCore::picked_at_);
  const auto first = static_cast<std::size_t>(last_picked - mailboxes.begin()) + 1;
  for (Wake wake = Wake::ready;;) {
    for (std::size_t offset = 0; offset < mailboxes.size(); ++offset) {
      const std::size_t index = (first + offset) % mailboxes.size();
      if (mailboxes[index]->front() == nullptr && !mailboxes[index]->is_finished()) continue;
      mailboxes[index]->picked_at_ = (*last_picked)->picked_at_ + 1;
      return index;
    }
    if (wake != Wake::ready) return wake_error(wake, wait_step);

    Sleeper sleeper;
    for (MailboxCore* mailbox : mailboxes) mailbox->receiver_waits_ = true;
    if (std::ranges::all_of(mailboxes, [&](MailboxCore* mailbox) { return mailbox->watch(sleeper); })) {
      wake = sleeper.sleep(deadline, mailboxes);
    } else if (std::ranges::none_of(mailboxes, &MailboxCore::front)) {
      std::this_thread::yield();  // A sender has its slot, and is a few instructions from filling it.
      mt::yield();
    }
    for (MailboxCore* mailbox : mailboxes) {
      mailbox->unwatch();
      mailbox->receiver_waits_ = false;
    }
  }
}

bool MailboxCore::is_unhindered(Deadline deadline) noexcept {
  Scheduler* scheduler = Scheduler::current();
  if (scheduler == nullptr) return true;
  const MicroThread& self = scheduler->running();
  return scheduler->count_call() && !self.cancelled &&
         std::min(deadline.time(), self.deadline) >= scheduler->recent_time();
}

Result<void> MailboxCore::wait_for_front(Deadline deadline) {
  if (auto begun = begin_receive(deadline); !begun) return begun.error().with_peer(name());
  if (front() != nullptr || (linger() && front() != nullptr)) return {};
  const std::array<MailboxCore*, 1> self{this};
  if (auto woken = wait_begun(self, deadline); !woken) return woken.error().with_peer(name());
  if (front() == nullptr) return why_empty();
  return {};
}

// A receiver right on its sender's heels would take each cache line from under it, and slow both.
Result<void> MailboxCore::wait_for_batch(std::size_t most, Deadline deadline) {
  const std::size_t worthwhile = std::min<std::size_t>(most, slots_ / 4);
  if (worthwhile > 1 && front() != nullptr && !is_filled(received_ + worthwhile - 1)) linger();
  return wait_for_front(deadline);
}

}  // namespace mt::detail
