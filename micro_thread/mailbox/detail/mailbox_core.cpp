#include <micro_thread/mailbox/detail/mailbox_core.h>

#include <micro_thread/base/internal/census.h>
#include <micro_thread/context/internal/checkers.h>

#include <micro_thread/sched/internal/scheduler.h>

#include <bit>
#include <thread>

namespace mt::detail {
namespace {

constexpr std::size_t largest_capacity = std::size_t{1} << 24U;

}  // namespace

std::shared_ptr<MailboxCore> MailboxCore::create(const MessageType& type, std::size_t capacity,
                                                 std::string name) {
  const Error bad(std::errc::invalid_argument, "make a mailbox", name);
  if (capacity == 0) throw BadResult(bad.with_reason("the capacity is zero"));
  if (capacity > largest_capacity)
    throw BadResult(bad.with_reason("the capacity is too large").with_limit(largest_capacity));
  auto mailbox = std::make_shared<MailboxCore>(type, capacity, std::move(name));
  if (mailbox->is_named()) Census<MailboxCore>::add(mailbox);
  return mailbox;
}

MailboxCore::MailboxCore(const MessageType& type, std::size_t capacity, std::string name) noexcept
    : SendQueue(std::move(name), capacity),
      type_(type),
      slots_(static_cast<std::uint32_t>(capacity)),
      mask_(std::bit_ceil(slots_) - 1),
      payload_offset_(static_cast<std::uint32_t>(std::max(type.align, sizeof(std::uint64_t)))),
      stride_(static_cast<std::uint32_t>((type.size + 2 * std::size_t{payload_offset_} - 1) /
                                         payload_offset_ * payload_offset_)) {}

MailboxCore::~MailboxCore() {
  if (is_named()) Census<MailboxCore>::remove(this);
  discard_all();
  ::operator delete(ring_.load(), ring_alignment());
}

std::align_val_t MailboxCore::ring_alignment() const noexcept {
  return std::align_val_t{std::max<std::size_t>(payload_offset_, 64)};
}

Result<void> MailboxCore::accepts(const void* /*message*/) noexcept {
  if (is_closed()) return error(Errc::closed, "send");
  if (ring_.load(std::memory_order_relaxed) != nullptr) return {};
  const std::size_t slots = std::size_t{mask_} + 1;
  auto* ring = static_cast<char*>(::operator new(slots * stride_, ring_alignment(), std::nothrow));
  if (ring == nullptr) return Error(std::errc::not_enough_memory, "send", name());
  for (std::size_t index = 0; index < slots; ++index)
    new (ring + index * stride_) std::atomic<std::uint64_t>(0);
  note_release(&ring_);
  note_release(&tail_);
  ring_.store(ring, std::memory_order_release);
  set_line_waits(!line_.empty());
  return {};
}

bool MailboxCore::put(void* message) noexcept {
  const std::uint64_t word = reserve(closed);
  if (word == no_slot) return false;
  note_acquire(&head_);
  type_.move(payload(word / one), message);
  note_release(&stamp(word / one));
  if (publish(word)) notify_locked();
  return true;
}

void MailboxCore::set_line_waits(bool waits) noexcept {
  if (waits) {
    tail_.fetch_or(take_the_lock);
    head_.fetch_or(line_waits);
  } else if (ring_.load(std::memory_order_relaxed) != nullptr) {
    head_.fetch_and(~line_waits);
    tail_.fetch_and(~take_the_lock);
  }
}

void MailboxCore::made_room() noexcept {
  const std::lock_guard lock(mutex_);
  serve_line();
}

void MailboxCore::notify_locked() noexcept {
  if (MailListener* listener = std::exchange(listener_, nullptr)) listener->on_mail();
}

void MailboxCore::notify() noexcept {
  const std::lock_guard lock(mutex_);
  notify_locked();
}

void MailboxCore::close() noexcept {
  const std::lock_guard lock(mutex_);
  tail_.fetch_or(closed);
  serve_line();
  notify_locked();
}

bool MailboxCore::is_finished() const noexcept {
  const std::uint64_t word = tail_.load(std::memory_order_acquire);
  return (word & closed) != 0 && word / one == received_;
}

bool MailboxCore::watch(MailListener& listener) noexcept {
  const std::lock_guard lock(mutex_);
  std::uint64_t word = tail_.load(std::memory_order_relaxed);
  do {
    if ((word & closed) != 0 || word / one != received_) return false;
  } while (!tail_.compare_exchange_weak(word, word | receiver_sleeps));
  listener_ = &listener;
  return true;
}

void MailboxCore::unwatch() noexcept {
  const std::lock_guard lock(mutex_);
  if (std::exchange(listener_, nullptr) != nullptr) tail_.fetch_and(~receiver_sleeps);
}

std::size_t MailboxCore::discard_all() noexcept {
  close();

  std::size_t count = 0;
  while (!is_finished()) {
    if (void* message = front()) {
      note_acquire(&stamp(received_));
      type_.destroy(message);
      pass_front();
      free_slots(1);
      ++count;
    } else {
      std::this_thread::yield();  // A sender has its slot, and is a few instructions from filling it.
    }
  }
  return count;
}

MailboxStats MailboxCore::stats() const noexcept {
  const std::lock_guard lock(mutex_);
  const std::uint64_t head = head_.load() / one;
  const std::uint64_t tail = tail_.load() / one;
  const std::size_t high_water = high_water_.load();
  return {.length = std::min<std::size_t>(tail - head, high_water),
          .high_water = high_water,
          .accepted = tail,
          .refused = refused_};
}

Error MailboxCore::why_empty() const noexcept {
  return error(is_finished() ? Errc::closed : Errc::empty, "receive");
}

bool MailboxCore::linger() noexcept {
  Scheduler* scheduler = Scheduler::current();
  return scheduler != nullptr && scheduler->linger();
}

}  // namespace mt::detail
