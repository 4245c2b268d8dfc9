#pragma once

#include <micro_thread/mailbox/detail/send_queue.h>

#include <utility>

namespace mt::detail {

class Outbox;
struct OutboxLane;

/// A message in a service's outbox. It stands in its receiver's line, like a sender that waits.
class Posted : public PendingSend {
 public:
  virtual ~Posted() = default;

 private:
  friend class Outbox;
  void on_done(const Error* refusal) noexcept final;

  OutboxLane* lane_ = nullptr;
};

template <class T>
class PostedValue final : public Posted {
 public:
  explicit PostedValue(T&& value) noexcept : value_(std::move(value)) { message = &value_; }

 private:
  T value_;
};

}  // namespace mt::detail
