#pragma once

#include <micro_thread/mailbox/detail/send_queue.h>

#include <atomic>
#include <memory>

namespace mt::detail {

class Outbox;

/// A message in a service's outbox. It stands in its receiver's line, like a sender that waits.
class Posted : public PendingSend {
 public:
  virtual ~Posted() = default;

 private:
  friend class Outbox;
  void on_done(const Error* refusal) noexcept final;

  Outbox* outbox_ = nullptr;
  std::shared_ptr<SendQueue> queue_;
  std::atomic<bool> done_{false};
};

template <class T>
class PostedValue final : public Posted {
 public:
  explicit PostedValue(T&& value) noexcept : value_(std::move(value)) { message = &value_; }

 private:
  T value_;
};

}  // namespace mt::detail
