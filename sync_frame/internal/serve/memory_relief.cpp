// What frees memory: closing connections, and returning the allocator's free pages to the system.

#include <sync_frame/internal/serve/memory_budget.h>

#include <malloc.h>
#include <micro_thread/sched/current.h>

#include <algorithm>
#include <map>

namespace mt::detail::frame {
namespace {

using namespace std::chrono_literals;

// Nothing signals that another worker has freed or taken memory.
constexpr Duration watch_period = 5ms;
constexpr Duration sweep_period = 500ms;
// The most of one turn of the worker's loop that counts towards a sweep. Clients are not to blame for the
// time in which the worker was held, and read nothing.
constexpr Duration longest_turn = 50ms;
// A connection has stalled if at its pace it would not get through what it holds in this many sweeps.
constexpr std::size_t sweeps_to_finish = 32;
constexpr std::uint32_t sweeps_of_a_burst = 4;
constexpr std::size_t worth_giving_back = std::size_t{8} << 20U;

}  // namespace

void MemoryBudget::run() {
  for (TimePoint due = now(), next_sweep = due + sweep_period; check_interrupted();) {
    is_watching_ = false;
    publish();
    enforce();
    if (freed_ > share(4) / rows_.size() && others_.peak + peak_ > share(8)) give_back();
    const TimePoint time = now();
    next_sweep += std::max<Duration>(time - due - longest_turn, 0ms);
    if (time >= next_sweep) {
      next_sweep = time + sweep_period;
      next_enforcement_ = 0;
      ++sweep_;
      if (is_tight_ && (!readers_.empty() || !can_grant(grant_size_))) drop_stalled();
      has_granted_ = false;
      write_off_stale_reservations();
      if (sweep_ % sweeps_of_a_burst == 0) give_back_after_burst();
    }
    pressure_.reset();
    due = is_watching_ ? std::min(next_sweep, time + watch_period) : next_sweep;
    (void)pressure_.wait(due);
  }
}

// A reservation is a guess from the route's earlier replies. Handlers that go on and on, as long polls do,
// must not keep others from starting for the sake of memory that is free. So none is made until one of them
// ends.
void MemoryBudget::write_off_stale_reservations() noexcept {
  sweeps_without_release_ = expected_ != 0 ? sweeps_without_release_ + 1 : 0;
  if (sweeps_without_release_ < 2 || is_tight_ || can_start(share(2))) return;
  expected_ = 0;
  ++generation_;
  reserves_ = false;
  publish();
}

void MemoryBudget::drop_greediest(std::size_t down_to) {
  publish();
  std::multimap<std::size_t, MemoryAccount*, std::greater<>> holders;
  for (MemoryAccount& account : accounts_) {
    if (account.use_.buffers() != 0) holders.emplace(account.use_.buffers(), &account);
  }
  // Where running handlers or other workers hold the memory, closing these would only add victims.
  const auto is_to_blame = [this] {
    return own_.buffers() > share(1) / rows_.size() && own_.total() > share(8) / rows_.size();
  };
  for (const auto& [buffers, account] : holders) {
    if (held() <= down_to || !is_to_blame()) break;
    drop(*account, "it holds the most");
  }
  next_enforcement_ = is_full() ? own_.total() + step_ : 0;
}

void MemoryBudget::drop_stalled() {
  const std::size_t little = allowance();
  bool has_dropped = false;
  // Each goes back on the list before its turn, as dropping one may close others.
  decltype(accounts_) unseen;
  for (unseen.swap(accounts_); !unseen.empty();) {
    MemoryAccount& account = unseen.front();
    unseen.pop_front();
    accounts_.push_back(account);
    const bool matters = account.has_grant_ || account.use_.buffers() > little;
    const std::optional<std::uint64_t> progress = matters ? account.progress() : std::nullopt;
    if (!progress) continue;
    const std::uint64_t moved = *progress - std::exchange(account.progress_, *progress);
    const bool was_seen = std::exchange(account.seen_in_sweep_, sweep_) == sweep_ - 1;
    if (!was_seen || moved > std::max(account.use_.buffers(), little) / sweeps_to_finish) continue;
    drop(account, "its client has stalled");
    has_dropped = true;
  }
  // Those that wait may hold it all, each with a part of a request.
  const bool is_stuck = !has_dropped && !has_granted_ && !readers_.empty() && others_.granted + granted_ == 0;
  if (is_stuck && own_.input > share(8) / rows_.size()) drop_greediest(share(13) - grant_size_);
}

void MemoryBudget::drop(MemoryAccount& account, const char* why) {
  row_.dropped.add();
  drops_.print("closing the connection from {}, which holds {} KiB: the server is near limits.memory, and {}",
               account.client_name(), account.use_.total() / 1024, why);
  account.drop();
}

void MemoryBudget::give_back_after_burst() {
  const std::size_t recent = std::exchange(recent_peak_, own_.total());
  const std::size_t enough = std::min(worth_giving_back, share(1) / rows_.size());
  if (peak_ >= (2 * recent) + enough) give_back();
}

// Left to itself, glibc comes to keep blocks of up to 32 MiB, and twice that of free memory, for each thread.
// `malloc_trim` does not reach that.
void MemoryBudget::bound_allocators_hoard() const noexcept {
  constexpr std::size_t least_block = std::size_t{256} << 10U;
  constexpr std::size_t most_block = std::size_t{32} << 20U;
  const std::size_t block = std::max(share(1) / rows_.size(), least_block);
  if (block >= most_block) return;
  ::mallopt(M_MMAP_THRESHOLD, static_cast<int>(block));      // NOLINT(concurrency-mt-unsafe): it takes a lock
  ::mallopt(M_TRIM_THRESHOLD, static_cast<int>(2 * block));  // NOLINT(concurrency-mt-unsafe)
}

void MemoryBudget::give_back() {
  ::malloc_trim(0);
  freed_ = 0;
  peak_ = own_.total();
  row_.peak.set(peak_);
}

}  // namespace mt::detail::frame
