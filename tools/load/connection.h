#pragma once

#include <load/dispatcher.h>
#include <micro_thread/sync/semaphore.h>

#include <memory>

namespace load {

/// One of the plan's connections, through all the times that it is reopened.
class Connection {
 public:
  explicit Connection(Dispatcher& dispatcher) noexcept : dispatcher_(dispatcher) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  /// Keeps it open until the micro-thread is cancelled. Releases `tried` once, after the first attempt.
  void run(mt::Semaphore& tried);

  [[nodiscard]] bool has_room() const noexcept { return usable_ && pending_.size() < plan().pipeline; }
  /// It does not park.
  void send(const Ticket& ticket);

  /// The dispatcher's mark.
  bool in_line = false;

 protected:
  using Pending = std::deque<Ticket>;

  [[nodiscard]] virtual mt::Result<void> open(const mt::Endpoint& address) = 0;
  virtual void write(std::uint64_t id) = 0;
  /// Takes replies until the connection is broken or the micro-thread is cancelled, and then closes it.
  virtual void serve() = 0;

  [[nodiscard]] const Plan& plan() const noexcept { return dispatcher_.plan(); }
  /// When the oldest request is given up. No request that is sent meanwhile has an earlier such time.
  [[nodiscard]] mt::TimePoint give_up_time() const noexcept;
  void settle(const Pending::iterator& ticket, Outcome outcome, std::string_view cause, mt::TimePoint now);
  /// Takes the requests that it now has room for.
  void refill(mt::TimePoint now);
  /// Marks it as broken, and fails all its requests.
  void abandon(Outcome outcome, std::string_view cause);

  Dispatcher& dispatcher_;
  /// Oldest first, so the ids ascend.
  Pending pending_;
  bool usable_ = false;

 private:
  [[nodiscard]] mt::Result<void> open_any();

  std::size_t address_ = 0;
  bool answered_ = false;
};

[[nodiscard]] std::unique_ptr<Connection> make_stream_connection(Dispatcher& dispatcher);
[[nodiscard]] std::unique_ptr<Connection> make_datagram_connection(Dispatcher& dispatcher);

}  // namespace load
