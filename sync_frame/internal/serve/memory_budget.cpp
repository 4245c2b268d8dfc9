// The budget's counting, and the lines of connections that wait for it. In sixteenths of the limit: from 8,
// only connections that hold little read freely; grants and expected replies may fill it to 13; from 15, new
// requests are shed and the greediest connections are closed.

#include <sync_frame/internal/serve/memory_budget.h>

#include <algorithm>

namespace mt::detail::frame {
namespace {

constexpr std::size_t kibibyte = 1024;
// Enough for one small request, with its buffer and its stack.
constexpr std::size_t least_allowance = 12 * kibibyte;

}  // namespace

MemoryBudget::MemoryBudget(const WorkerCounters& counters) noexcept
    : rows_(counters.memory), row_(rows_[counters.worker]) {}

void MemoryBudget::set_limit(std::size_t limit, std::size_t largest_request) noexcept {
  limit_ = limit;
  grant_size_ = std::min(largest_request, share(2));
  step_ = std::clamp(limit / 128 / rows_.size(), 16 * kibibyte, 4096 * kibibyte);
  bound_allocators_hoard();
  publish();
}

void MemoryBudget::publish() noexcept {
  const std::size_t own = own_.total();
  freed_ += published_ - std::min(published_, own);
  published_ = own;
  peak_ = std::max(peak_, own);
  recent_peak_ = std::max(recent_peak_, own);
  row_.held.set(own);
  row_.granted.set(granted_);
  row_.expected.set(expected_);
  row_.peak.set(peak_);
  row_.waiting.set(waiting_);
  look_at_others();
  if (waiting_ != 0) serve_lines();
  if ((others_.peak + peak_ > share(8) || waiting_ != 0) && !std::exchange(is_watching_, true))
    pressure_.set();
}

void MemoryBudget::look_at_others() noexcept {
  row_.warned.set(0);
  others_ = {};
  for (const MemoryCounters& other : rows_) {
    if (&other == &row_) continue;
    others_.held += other.held.get();
    others_.granted += other.granted.get();
    others_.expected += other.expected.get();
    others_.peak += other.peak.get();
  }
  const bool was_tight = std::exchange(is_tight_, held() > share(8));
  if (was_tight || !is_tight_) return;
  // Each of them could otherwise take a large request's worth on the strength of its last look.
  for (MemoryCounters& other : rows_) {
    if (&other != &row_) other.warned.set(1);
  }
}

// It shrinks as the budget fills, so that any number of connections together stay near 10 sixteenths.
std::size_t MemoryBudget::allowance() const noexcept {
  return std::max((share(10) - std::min(share(10), held())) / 128, least_allowance);
}

bool MemoryBudget::can_grant(std::size_t bytes) const noexcept {
  const std::size_t granted = others_.granted + granted_;
  // A modest request need not wait for the large ones, nor one at a time for what will not drain by itself.
  const bool may_go_higher = bytes <= grant_size_ / 16 || (granted == 0 && own_.requests + own_.output == 0);
  return held() + granted + bytes <= share(may_go_higher ? 14 : 13);
}

bool MemoryBudget::can_start(std::size_t bytes) const noexcept {
  const std::size_t expected = others_.expected + expected_;
  // With no reply here that is being made or sent, waiting would free nothing.
  return held() + expected + bytes <= share(13) || (expected_ == 0 && own_.output <= share(1) / rows_.size());
}

bool MemoryBudget::may_read(MemoryAccount& account, std::size_t announced) noexcept {
  const std::size_t to_come = announced - std::min(announced, account.use_.input);
  // A small request needs no more than a small grant, however much its connection's earlier ones hold.
  const bool is_small = account.use_.buffers() + to_come <= least_allowance;
  const std::size_t needed = is_small         ? least_allowance
                             : announced != 0 ? std::min(to_come + least_allowance, share(2))
                                              : grant_size_;
  if (account.amount_ == least_allowance && needed > least_allowance) end_grant(account);
  if (to_come == 0) let_finish(account, announced);
  if (account.has_grant_) {
    granted_ -= account.amount_ - std::min(account.amount_, needed);
    account.amount_ = std::min(account.amount_, needed);
    return true;
  }
  if (needed > least_allowance || row_.warned.get() != 0) look_at_others();
  if (!is_tight_ || account.use_.total() + to_come <= allowance()) {
    if (account.waits_to_read()) leave_line(account);
    return true;
  }
  if (account.waits_ != MemoryAccount::Waits::no) return false;
  account.amount_ = needed;
  if ((readers_.empty() || needed <= grant_size_ / 16) && can_grant(needed)) {
    grant(account);
    return true;
  }
  join(readers_, account, MemoryAccount::Waits::to_read);
  return false;
}

void MemoryBudget::let_finish(MemoryAccount& account, std::size_t bytes) noexcept {
  if (bytes <= grant_size_ / 16 || account.has_grant_ || account.waits_to_start()) return;
  leave_line(account);
  account.amount_ = least_allowance;
  grant(account);
}

void MemoryBudget::grant(MemoryAccount& account) noexcept {
  account.has_grant_ = has_granted_ = true;
  granted_ += account.amount_;
  row_.granted.set(granted_);
}

void MemoryBudget::take_back_grant(MemoryAccount& account) noexcept {
  account.has_grant_ = false;
  granted_ -= account.amount_;
  publish();
}

bool MemoryBudget::may_start(MemoryAccount& account, std::size_t bytes) noexcept {
  bytes = std::min(bytes, share(2));
  if (can_start(bytes)) return true;
  if (account.waits_ == MemoryAccount::Waits::to_start) return false;
  leave_line(account);
  join(starters_, account, MemoryAccount::Waits::to_start);
  end_grant(account);
  account.amount_ = bytes;
  return false;
}

MemoryBudget::Reservation MemoryBudget::expect(std::size_t bytes) noexcept {
  bytes = reserves_ || is_tight_ ? std::min(bytes, share(2)) : 0;
  expected_ += bytes;
  row_.expected.set(expected_);
  return {bytes, generation_};
}

void MemoryBudget::release(Reservation reservation) noexcept {
  if (reservation.generation == generation_) expected_ -= reservation.bytes;
  sweeps_without_release_ = 0;
  reserves_ = true;
  publish();
}

void MemoryBudget::join(Line& line, MemoryAccount& account, MemoryAccount::Waits waits) noexcept {
  account.waits_ = waits;
  const bool is_small = waits == MemoryAccount::Waits::to_read && account.amount_ == least_allowance;
  line.insert(is_small ? line.begin() : line.end(), account);
  ++waiting_;
  if (!std::exchange(is_watching_, true)) pressure_.set();
}

void MemoryBudget::leave_line(MemoryAccount& account) noexcept {
  if (std::exchange(account.waits_, MemoryAccount::Waits::no) == MemoryAccount::Waits::no) return;
  account.Hook<MemoryUse>::unlink();
  --waiting_;
}

void MemoryBudget::close(MemoryAccount& account) noexcept {
  account.Hook<MemoryAccount>::unlink();
  leave_line(account);
  end_grant(account);
}

void MemoryBudget::serve_lines() noexcept {
  for (std::size_t woken = 0; !starters_.empty();) {
    MemoryAccount& first = starters_.front();
    const bool is_first = woken == 0;
    woken += first.amount_;
    if (!can_start(woken) || (!is_first && held() + others_.expected + expected_ + woken > share(13))) break;
    leave_line(first);
    first.on_memory();
  }
  while (!readers_.empty() && (!is_tight_ || can_grant(readers_.front().amount_))) {
    MemoryAccount& first = readers_.front();
    leave_line(first);
    if (is_tight_) grant(first);
    first.on_memory();
  }
}

}  // namespace mt::detail::frame
