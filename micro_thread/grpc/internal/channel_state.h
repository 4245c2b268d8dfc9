#pragma once

#include <micro_thread/grpc/internal/group.h>

namespace mt::detail::grpc {

/// A client under one set of options. Each call holds a reference, so it ends under those that it began with.
struct Setup final : boost::intrusive_ref_counter<Setup, boost::thread_unsafe_counter> {
  /// Throws BadResult, and then leaves `before` alone. Otherwise it takes over its connections and counters.
  explicit Setup(mt::grpc::ClientOptions its_options, const Setup* before = nullptr);
  Setup(const Setup&) = delete;
  Setup& operator=(const Setup&) = delete;
  ~Setup() { std::erase(group->options_in_use, &options); }

  mt::grpc::ClientOptions options;
  HttpFields metadata;           ///< As it goes on the wire.
  std::shared_ptr<Group> group;  ///< It closes when the last Setup that shares it ends.
};

using SetupPointer = boost::intrusive_ptr<const Setup>;

/// What the copies of one Channel share.
class ChannelState {
 public:
  explicit ChannelState(mt::grpc::ClientOptions options) : setup_(new Setup(std::move(options))) {}
  ChannelState(const ChannelState&) = delete;
  ChannelState& operator=(const ChannelState&) = delete;
  ~ChannelState() { group().check_caller(); }

  /// Whether the caller is on its scheduler. If not, `bind_to_scheduler` must succeed before anything else.
  [[nodiscard]] bool is_on_its_scheduler() const noexcept {
    const Scheduler* current = Scheduler::current();
    return current != nullptr && owner_.load(std::memory_order_relaxed) == current;
  }
  [[nodiscard]] Result<void> bind_to_scheduler();
  [[nodiscard]] Result<void> configure(mt::grpc::ClientOptions options);

  [[nodiscard]] SetupPointer setup() const noexcept { return setup_; }
  [[nodiscard]] Group& group() const noexcept { return *setup_->group; }

 private:
  std::atomic<Scheduler*> owner_{nullptr};
  SetupPointer setup_;
};

}  // namespace mt::detail::grpc
