#include <micro_thread/sched/internal/trace_ring.h>

#include <micro_thread/base/internal/per_process.h>
#include <micro_thread/sched/detail/trace_points.h>

#include <algorithm>
#include <utility>

namespace mt::detail {
namespace {

constexpr std::size_t most_rings = 1024;

struct Session {
  void after_fork() noexcept {
    new (this) Session;  // The parent's rings are left as they are: other threads may hold their locks.
    if (is_tracing()) ++trace_epoch;
  }

  std::size_t capacity = 0;
  std::vector<std::shared_ptr<TraceRing>> rings;
};

}  // namespace

bool TraceRing::begin_all(std::size_t capacity) {
  const PerProcess<Session> session;
  if (is_tracing()) return false;
  session->capacity = capacity;
  ++trace_epoch;
  return true;
}

std::vector<std::shared_ptr<TraceRing>> TraceRing::end_all() noexcept {
  const PerProcess<Session> session;
  if (is_tracing()) ++trace_epoch;
  return std::exchange(session->rings, {});
}

std::shared_ptr<TraceRing> TraceRing::join(std::shared_ptr<Listing> scheduler) noexcept try {
  const PerProcess<Session> session;
  if (!is_tracing() || session->rings.size() == most_rings) return nullptr;
  const auto known = std::ranges::find(session->rings, scheduler, &TraceRing::scheduler);
  if (known != session->rings.end()) return *known;
  return session->rings.emplace_back(std::make_shared<TraceRing>(std::move(scheduler), session->capacity));
} catch (const std::bad_alloc&) {
  return nullptr;
}

TraceRing::TraceRing(std::shared_ptr<Listing> its_scheduler, std::size_t capacity)
    : scheduler(std::move(its_scheduler)), capacity_(capacity) {
  events_.reserve(capacity);
}

void TraceRing::add(const TraceEvent& event) noexcept {
  const std::lock_guard lock(mutex_);
  if (events_.size() < capacity_) {
    events_.push_back(event);
  } else if (capacity_ != 0) {
    events_[oldest_] = event;
    if (++oldest_ == capacity_) oldest_ = 0;
  }
}

std::vector<TraceEvent> TraceRing::close() noexcept {
  std::unique_lock lock(mutex_);
  capacity_ = 0;
  std::vector<TraceEvent> events = std::exchange(events_, {});
  const auto oldest = static_cast<std::ptrdiff_t>(std::exchange(oldest_, 0));
  lock.unlock();
  std::ranges::rotate(events, events.begin() + oldest);
  return events;
}

}  // namespace mt::detail
