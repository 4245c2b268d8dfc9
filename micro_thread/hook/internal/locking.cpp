#include <micro_thread/hook/internal/locking.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <micro_thread/base/detail/check.h>
#include <micro_thread/hook/internal/polling.h>

namespace mt::detail::hook {
namespace {

using OnRelock = LockCall::OnRelock;

// The thread blocks in slices of this length, so that a pause of the whole process counts as one.
constexpr Duration blocking_slice = std::chrono::milliseconds(1);
constexpr unsigned slices_for_a_sleeper = 2;
constexpr unsigned slices_for_an_unknown_holder = 5;
constexpr unsigned most_slices = 50;

constinit std::uintptr_t allocator_start = 0;
constinit std::uintptr_t allocator_end = 0;

pid_t owner_of(const LockCall& call) noexcept { return __atomic_load_n(call.owner, __ATOMIC_RELAXED); }

bool is_this_threads(const LockCall& call) noexcept {
  const pid_t owner = owner_of(call);
  return owner != 0 && owner == Scheduler::current()->listing().os_thread();
}

bool is_asleep(pid_t thread) noexcept {
  std::array<char, 64> text{};
  fmt::format_to_n(text.data(), text.size() - 1, "/proc/{}/stat", thread);
  const int fd = ::open(text.data(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return false;
  const ssize_t size = libc().read(fd, text.data(), text.size());
  libc().close(fd);
  const std::string_view line(text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  return line.substr(std::min(line.rfind(')'), line.size())).starts_with(") S");
}

/// EBUSY if it is held.
int try_lock(const LockCall& call, const Standing& standing) noexcept {
  // To libc, all the micro-threads of a scheduler are one owner.
  if (call.on_relock == OnRelock::succeeds && standing.is_held_here && !standing.is_mine &&
      owner_of(call) != 0)
    return EBUSY;
  const int result = call.kind.try_lock(call.lock);
  return result == EDEADLK ? EBUSY : result;
}

/// EBUSY if the caller should park.
int block_briefly(const LockCall& call) noexcept {
  for (unsigned slice = 1, asleep_for = 0; slice <= most_slices && !is_this_threads(call); ++slice) {
    const timespec until = real_time_in(std::min(blocking_slice, call.limit.remaining()));
    if (const int result = call.kind.lock_until(call.lock, &until); result != ETIMEDOUT) return result;
    const pid_t owner = owner_of(call);
    asleep_for = owner > 0 && is_asleep(owner) ? asleep_for + 1 : 0;
    const Standing standing = standing_of(call.lock);
    if (asleep_for == slices_for_a_sleeper || (owner <= 0 && slice >= slices_for_an_unknown_holder) ||
        standing.is_held_elsewhere || standing.has_queue || call.limit.passed()) {
      break;
    }
  }
  return EBUSY;
}

// The first in line tries, so a holder that comes straight back starves nobody. It also looks by the clock,
// as another process, or libc's own wait on a condition variable, unlocks unseen. So does the first of each
// other scheduler, in case that one's is held up.
int wait_in_line(const LockCall& call) noexcept {
  using enum QueuePlace::Rank;
  QueuePlace place(call.lock);
  place.passes_turn = true;
  const TimePoint began = now();
  for (bool has_waited = false; true; has_waited = true) {
    const QueuePlace::Rank rank = place.rank();
    if (rank == first || (rank == first_of_its_scheduler && has_waited)) {
      if (const int result = try_lock(call, standing_of(call.lock)); result != EBUSY) return result;
    }
    if (call.limit.passed()) return ETIMEDOUT;
    place.wait(rank != later ? next_look(began, call.limit) : call.limit, call.kind.name);
  }
}

[[gnu::noinline]] std::optional<int> take_busy_lock(const LockCall& call, Standing standing) noexcept {
  const bool is_parked_with = standing.is_held_here || standing.is_held_elsewhere;
  if (standing.is_mine || (!is_parked_with && call.on_relock == OnRelock::fails && is_this_threads(call)))
    return std::nullopt;
  if (!may_park_here()) {
    if (call.limit.is_never()) die_of_deadlock(call.lock);
    return ETIMEDOUT;
  }
  const int saved_errno = errno;
  int result = is_parked_with || standing.has_queue ? EBUSY : block_briefly(call);
  if (result == EBUSY) result = wait_in_line(call);
  errno = saved_errno;
  return result;
}

}  // namespace

void prepare_locking() noexcept {
  prepare_lock_table();
  [[maybe_unused]] static const bool is_found = [] {
    dl_find_object object{};
    // One that is part of the program itself cannot be told from the rest.
    if (::_dl_find_object(::dlsym(RTLD_DEFAULT, "malloc"), &object) != 0 ||
        *object.dlfo_link_map->l_name == '\0')
      return false;
    allocator_start = reinterpret_cast<std::uintptr_t>(object.dlfo_map_start);
    allocator_end = reinterpret_cast<std::uintptr_t>(object.dlfo_map_end);
    return true;
  }();
}

void die_of_deadlock(const void* lock) noexcept {
  die(
      fmt::format("deadlock: {} must not park, but it waits for the lock at {}, which a parked micro-thread "
                  "of the same scheduler holds",
                  park_ban.function != nullptr ? park_ban.function : "the runtime", lock));
}

bool is_allocators(const void* code) noexcept {
  return reinterpret_cast<std::uintptr_t>(code) - allocator_start < allocator_end - allocator_start;
}

std::optional<int> take_lock(const LockCall& call) noexcept {
  if (is_allocators(call.caller) || Scheduler::current() == nullptr) return std::nullopt;
  const Standing standing = standing_of(call.lock);
  const bool is_relock = !standing.is_held_here && is_this_threads(call);
  // Outside a scope, it parks only where blocking would be a certain deadlock.
  const bool would_deadlock = standing.is_held_here || (is_relock && call.on_relock == OnRelock::blocks);
  if (!standing.is_mine && !would_deadlock && !is_on()) return std::nullopt;
  const bool may_pass_the_queue = standing.is_mine || (is_relock && call.on_relock == OnRelock::succeeds) ||
                                  call.kind.is_shared || call.only_tries || !may_park_here();
  std::optional<int> result = !standing.has_queue || may_pass_the_queue ? try_lock(call, standing) : EBUSY;
  if (result == EBUSY && !call.only_tries) result = take_busy_lock(call, standing);
  if (result == 0 || result == EOWNERDEAD) {
    watch_switches();
    note_hold(call.lock, call.kind.is_shared);
  }
  return result;
}

}  // namespace mt::detail::hook
