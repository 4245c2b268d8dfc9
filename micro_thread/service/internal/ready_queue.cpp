#include <micro_thread/service/internal/ready_queue.h>

namespace mt::detail {

using State = Runnable::State;

ReadyQueue::ReadyQueue(std::size_t workers, const ServicesOptions& options)
    : frugal_(options.wake == WakePolicy::frugal),
      frugal_delay_(std::max(options.frugal_delay, Duration(std::chrono::microseconds(100)))),
      workers_(workers),
      clear_(workers) {}

void ReadyQueue::push(Runnable& service) noexcept {
  service.state = State::queued;
  service.queued_at = now();
  ++length_;
  // A reply often brings the next call before the turn is over. A service that had caught up should not lose
  // its place for that. It passes only those that came during its last message, so none is passed twice.
  List<Runnable, Runnable> later;
  const TimePoint place = std::exchange(service.caught_up_at, TimePoint::max());
  while (!line_.empty() && line_.back().queued_at > place) {
    Runnable& last = line_.back();
    last.unlink();
    later.push_back(last);
  }
  line_.push_back(service);
  while (!later.empty()) {
    Runnable& next = later.back();
    next.unlink();
    line_.push_back(next);
  }
}

void ReadyQueue::make_ready_locked(Runnable& service) noexcept {
  if (service.state == State::running) service.state = State::running_and_wanted;
  if (service.state != State::idle) return;
  push(service);
  wake_workers();
}

void ReadyQueue::make_ready(Runnable& service) noexcept {
  const std::lock_guard lock(mutex_);
  make_ready_locked(service);
}

// A worker with a parked turn leaves a service to a clear one, or that turn's reply could wait behind it.
bool ReadyQueue::may_claim(const Worker& worker) const noexcept {
  return length_ > (worker.turns == 0 || frugal_ || quit_ ? 0 : clear_);
}

void ReadyQueue::wake(Worker& worker) noexcept {
  if (worker.sleeper == nullptr) return;
  --asleep_;
  if (worker.turns == 0) --clear_asleep_;
  std::exchange(worker.sleeper, nullptr)->grant();
}

bool ReadyQueue::wake_a_clear_worker() noexcept {
  if (clear_asleep_ == 0) return false;
  const auto fits = [](const Worker& worker) { return worker.turns == 0 && worker.sleeper != nullptr; };
  Worker& last = workers_[line_.back().last_worker];  // Its cache may still hold the service.
  wake(fits(last) ? last : *std::ranges::find_if(workers_, fits));
  return true;
}

// Runs after every change. Any worker that is not clear may be stuck in a handler, so all those are woken,
// and whichever can takes the service.
void ReadyQueue::wake_workers() noexcept {
  if (length_ == 0 || asleep_ == 0) return;
  if (frugal_) {
    while (length_ > workers_.size() - asleep_ && wake_a_clear_worker()) {
    }
    if (length_ <= workers_.size() - asleep_)
      return wake_keeper_by(saturating_add(line_.front().queued_at, frugal_delay_));
  } else {
    while (length_ > clear_ - clear_asleep_ && wake_a_clear_worker()) {
    }
    if (length_ <= clear_) return;
  }
  for (Worker& worker : workers_) wake(worker);
}

Runnable* ReadyQueue::claim(std::size_t index) noexcept {
  Worker& worker = workers_[index];
  ObjectLock lock(mutex_);
  while (!may_claim(worker)) {
    if (quit_) return nullptr;
    Waiter waiter;
    worker.sleeper = &waiter;
    ++asleep_;
    if (worker.turns == 0) ++clear_asleep_;
    waiter.wait_uninterruptibly(lock, "wait for a service");
    lock.lock();
  }
  Runnable& service = *line_.pop_front();
  --length_;
  service.state = State::running;
  service.last_worker = static_cast<std::uint32_t>(index);
  if (worker.turns++ == 0) --clear_;
  wake_workers();
  return &service;
}

void ReadyQueue::end_turn(Runnable& service, Next next, TimePoint alarm) noexcept {
  const std::lock_guard lock(mutex_);
  Worker& worker = workers_[service.last_worker];
  if (--worker.turns == 0) {
    ++clear_;
    if (worker.sleeper != nullptr) ++clear_asleep_;
  }
  set_alarm(service, next == Next::end ? TimePoint::max() : alarm);
  if (next == Next::end) {
    service.state = State::ended;
  } else if (next == Next::go_on || service.state == State::running_and_wanted) {
    push(service);
  } else {
    service.state = State::idle;
    service.caught_up_at = TimePoint::max();
  }
  wake_workers();
}

void ReadyQueue::retire(Runnable& service) noexcept {
  const std::lock_guard lock(mutex_);
  if (service.state == State::queued) --length_;
  service.unlink();
  set_alarm(service, TimePoint::max());
  service.state = State::ended;
}

void ReadyQueue::set_alarm(Runnable& service, TimePoint alarm) noexcept {
  if (alarm == service.alarm) return;
  alarms_.erase({std::exchange(service.alarm, alarm), &service});
  if (alarm == TimePoint::max()) return;
  alarms_.emplace(alarm, &service);
  wake_keeper_by(alarm);
}

void ReadyQueue::wake_keeper_by(TimePoint time) noexcept {
  if (keeper_ != nullptr && time < keeper_wakes_at_) std::exchange(keeper_, nullptr)->grant();
}

void ReadyQueue::keep_time() noexcept {
  ObjectLock lock(mutex_);
  for (Wake woken = Wake::ready; !quit_ && woken != Wake::cancelled;) {
    const TimePoint time = now();
    while (!alarms_.empty() && alarms_.begin()->first <= time) {
      Runnable& service = *alarms_.begin()->second;
      set_alarm(service, TimePoint::max());
      make_ready_locked(service);
    }
    keeper_wakes_at_ = alarms_.empty() ? TimePoint::max() : alarms_.begin()->first;
    if (frugal_ && length_ != 0) {
      TimePoint look_again = saturating_add(line_.front().queued_at, frugal_delay_);
      if (look_again <= time) {
        if (!wake_a_clear_worker()) std::ranges::for_each(workers_, [this](Worker& worker) { wake(worker); });
        look_again = saturating_add(time, frugal_delay_);
      }
      keeper_wakes_at_ = std::min(keeper_wakes_at_, look_again);
    }
    Waiter waiter;
    keeper_ = &waiter;
    woken = waiter.wait(lock, keeper_wakes_at_, "keep time");
    if (!lock) lock.lock();
    keeper_ = nullptr;
  }
}

void ReadyQueue::quit() noexcept {
  const std::lock_guard lock(mutex_);
  quit_ = true;
  for (Worker& worker : workers_) wake(worker);
  wake_keeper_by(TimePoint::min());
}

}  // namespace mt::detail
