#pragma once

#include <micro_thread/net/detail/socket_pointer.h>
#include <micro_thread/net/endpoint.h>
#include <micro_thread/net/internal/io_call.h>
#include <micro_thread/net/internal/user_timeout.h>
#include <micro_thread/sched/internal/scheduler.h>

namespace mt::detail {

class Filter;
struct DeleteFilter {
  void operator()(Filter* filter) const noexcept;
};
using FilterPointer = std::unique_ptr<Filter, DeleteFilter>;

/// A non-blocking socket that registers once, edge-triggered, and remembers whether it is ready. It belongs
/// to the first scheduler that uses it, until that one ends.
class Socket final : Watcher {
 public:
  /// Hears that the socket turned readable while no one was reading. It may destroy the socket.
  class IdleWatcher {
   public:
    virtual void on_idle_input() noexcept = 0;

   protected:
    IdleWatcher() = default;
    ~IdleWatcher() = default;
  };

  /// The right to be the one reader, or the one writer of a stream. It also keeps the Socket's memory alive.
  class Claim {
   public:
    Claim(Socket& socket, bool writes);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    /// Why the claim was not granted, if it was not.
    [[nodiscard]] std::error_code refusal() const noexcept { return refusal_; }

    /// Makes the call, parking until it can go through. Fails at once if the claim was refused.
    [[nodiscard]] Result<std::size_t> perform(IoCall& call, Deadline deadline) noexcept;
    /// The same with a bare code, which keeps a parked caller's frames, and so its cache misses, few.
    [[nodiscard]] std::error_code run(IoCall& call, Deadline deadline) noexcept;

   private:
    Socket& socket_;
    bool writes_;
    std::error_code refusal_;
  };

  /// `name` is what errors call it: the peer, or the local address if it has no one peer.
  Socket(UniqueFd fd, int type, const Endpoint& name) noexcept;
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  /// One call under a claim of its own.
  [[nodiscard]] Result<std::size_t> perform(IoCall& call, Deadline deadline);
  [[nodiscard]] Result<std::size_t> perform(IoCall&& call, Deadline deadline) {
    return perform(call, deadline);
  }

  /// Queues a call that has an owner. The socket must be attached.
  void submit(IoCall& call) noexcept;
  /// The same for a micro-thread, and the call may be queued already. If it has no company, it is made now.
  void submit_now(IoCall& call) noexcept;

  /// Wakes the reader and the writer with `Errc::closed`, and gives up the descriptor.
  [[nodiscard]] UniqueFd release() noexcept;

  /// Binds it to the calling scheduler, if it is not yet.
  [[nodiscard]] std::error_code attach() {
    return scheduler_ != nullptr && scheduler_ == Scheduler::current() ? std::error_code() : attach(false);
  }
  /// The same, but epoll hears of it only when a call would block, or at `expect_events`. A connection that
  /// is read once, answered and closed then never registers.
  [[nodiscard]] std::error_code attach_lazily() { return attach(true); }
  /// Comes before a wait for an edge on a lazily attached socket. If it fails, `may_have_input` turns true,
  /// so that a read is made and reports why.
  void expect_events() noexcept {
    if (is_lazy_ && watch_for(interest_) != 0) in_.ready = true;
  }
  void set_idle_watcher(IdleWatcher* watcher) noexcept { idle_watcher_ = watcher; }

  /// False only if there is nothing to read, not even the end of the stream, as of the last poll.
  [[nodiscard]] bool may_have_input() const noexcept { return in_.ready; }
  /// The next read waits for a new edge first.
  void assume_no_input() noexcept { in_.ready = false; }
  /// The same, but if there is input, the next poll makes that edge.
  void leave_input_to_next_poll() noexcept { in_.ready = watch_for(interest_) != 0; }

  /// Takes in the result of a call that was made for this socket.
  void on_result(IoCall& call) noexcept;

  /// What a call that is `done` gave.
  [[nodiscard]] Result<std::size_t> result_of(const IoCall& call) const noexcept;

  /// Null on a plain socket. `perform`, `submit` and claims go beneath it: socket_ops.h goes through it.
  [[nodiscard]] Filter* filter() const noexcept { return filter_.get(); }
  void set_filter(FilterPointer filter) noexcept { filter_ = std::move(filter); }
  /// Whether the input has ended with no TLS close_notify, so that its last bytes may be missing.
  [[nodiscard]] bool was_cut_short() const noexcept;

  /// Null unless it is attached.
  [[nodiscard]] Scheduler* scheduler() const noexcept { return scheduler_; }
  [[nodiscard]] bool is_being_read() const noexcept { return in_.claims != 0 || !in_.calls.empty(); }
  [[nodiscard]] bool is_being_written() const noexcept { return out_.claims != 0; }
  [[nodiscard]] UserTimeout& user_timeout() noexcept { return user_timeout_; }
  [[nodiscard]] int fd() const noexcept { return fd_.get(); }
  [[nodiscard]] const Endpoint& name() const noexcept { return name_; }
  [[nodiscard]] Error error(std::error_code code, const char* step) const noexcept;
  /// Out of line, so that the Error takes no room in the caller's frame.
  template <class T>
  [[nodiscard, gnu::cold, gnu::noinline]] Result<T> failure(std::error_code code, const char* step,
                                                            bool sent = false) const noexcept {
    return error(code, step).with_sent(sent);
  }

 private:
  friend struct CloseSocket;

  struct Side {
    List<IoCall, Socket> calls;  // Those whose micro-threads are parked.
    unsigned claims = 0;
    bool ready = true;
  };

  ~Socket() = default;
  Side& side(bool writes) noexcept { return writes ? out_ : in_; }
  std::error_code attach(bool lazily);
  /// Returns 0 or an `errno`.
  int watch_for(std::uint32_t events) noexcept;
  std::error_code run(IoCall& call, TimePoint deadline) noexcept;
  [[nodiscard]] bool must_repeat(const IoCall& call) const noexcept;
  Wake attempt(IoCall& call, TimePoint deadline) noexcept;
  void on_events(std::uint32_t events) noexcept override;
  void on_evicted() noexcept override;
  void mark_ready(Side& side) noexcept;
  void wake_callers() noexcept;
  void free_if_unused() noexcept;

  UniqueFd fd_;
  std::uint32_t interest_ = EPOLLIN | EPOLLPRI | EPOLLRDHUP | EPOLLET;
  Scheduler* scheduler_ = nullptr;
  Batch* batch_ = nullptr;
  Side in_;
  Side out_;
  IdleWatcher* idle_watcher_ = nullptr;
  FilterPointer filter_;
  bool short_read_drains_;
  bool is_stream_;
  bool is_lazy_ = false;  // Attached, and not yet registered.
  bool orphaned_ = false;
  UserTimeout user_timeout_;
  Endpoint name_;
};

}  // namespace mt::detail
