#include <micro_thread/sched/internal/inbox.h>

#include <sys/eventfd.h>

namespace mt::detail {

Result<void> Inbox::open(Poller& poller) {
  bell_.reset(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  const int error = bell_ ? poller.watch(bell_.get(), EPOLLIN | EPOLLET, *this) : errno;
  if (error != 0) return Error::from_errno(error, "eventfd");
  return {};
}

void Inbox::close() noexcept {
  const std::lock_guard lock(mutex_);
  sleeping_.store(false, std::memory_order_relaxed);
  bell_.reset();
}

void Inbox::post(Letter& letter) noexcept {
  // The bell rings inside the lock: once the lock is free, the letter may end the scheduler's life.
  const std::lock_guard lock(mutex_);
  letters_.push_back(letter);
  has_letters_.store(true, std::memory_order_relaxed);
  if (sleeping_.load(std::memory_order_relaxed)) {
    sleeping_.store(false, std::memory_order_relaxed);
    ::eventfd_write(bell_.get(), 1);
  }
}

void Inbox::withdraw(Letter& letter) noexcept {
  const std::lock_guard lock(mutex_);
  letter.unlink();
}

bool Inbox::begin_sleep() noexcept {
  const std::lock_guard lock(mutex_);
  sleeping_.store(letters_.empty(), std::memory_order_relaxed);
  return letters_.empty();
}

void Inbox::deliver_now() noexcept {
  List<Letter, Letter> taken;
  {
    const std::lock_guard lock(mutex_);
    taken.splice(letters_);
    has_letters_.store(false, std::memory_order_relaxed);
    delivered_ = true;
  }
  while (Letter* letter = taken.pop_front()) letter->deliver(*letter);
}

}  // namespace mt::detail
