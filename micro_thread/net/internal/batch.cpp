#include <micro_thread/net/internal/batch.h>

#include <micro_thread/net/internal/socket.h>

namespace mt {

IoStats io_stats() {
  detail::Scheduler* scheduler = detail::Scheduler::current();
  return scheduler != nullptr ? scheduler->attachment<detail::Batch>().stats() : IoStats();
}

namespace detail {

Batch::Batch(Scheduler& scheduler)
    : scheduler_(scheduler), ring_(scheduler.options().io_uring ? Ring::open() : nullptr) {}

IoStats Batch::stats() const noexcept {
  IoStats stats = stats_;
  stats.batching = ring_ != nullptr;
  return stats;
}

void Batch::make_now(IoCall& call) noexcept {
  ++stats_.plain_calls;
  call.result = call.make(call.socket->fd());
  call.socket->on_result(call);
}

void Batch::on_round_end() noexcept {
  std::size_t count = 0;
  while (IoCall* call = calls_.pop_front()) {
    if (ring_ == nullptr || !call->can_batch()) {
      make_now(*call);
      continue;
    }
    taken_[count++] = call;
    if (count == taken_.size()) make_together({taken_.data(), std::exchange(count, 0)});
  }
  make_together({taken_.data(), count});
}

void Batch::make_together(std::span<IoCall* const> calls) noexcept {
  std::size_t made = 0;
  if (calls.size() > 1) {
    made = ring_->make(calls);
    if (made != calls.size()) ring_.reset();  // For one, a seccomp filter was installed after the ring.
    stats_.batches += made != 0 ? 1 : 0;
    stats_.batched_calls += made;
  }
  for (IoCall* call : calls.first(made)) call->socket->on_result(*call);
  for (IoCall* call : calls.subspan(made)) make_now(*call);
}

}  // namespace detail
}  // namespace mt
