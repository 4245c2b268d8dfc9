#pragma once

#include <sync_frame/internal/serve/connection.h>
#include <sync_frame/internal/worker/commons.h>

#include <deque>

namespace mt::detail::frame {

/// Where a worker's connections come from and go to: its listeners, the other workers, and the next binary.
class Reception final : ConnectionOwner {
 public:
  /// Takes its own descriptors for the sockets. Throws BadResult.
  Reception(const Commons& commons, std::size_t worker, std::shared_ptr<Dispatcher> dispatcher);
  Reception(const Reception&) = delete;
  Reception& operator=(const Reception&) = delete;
  ~Reception() { close_all(); }

  void open();
  /// Takes no more work, and waits for what it has. False if some is left at the deadline.
  [[nodiscard]] bool drain(Ending ending, Deadline deadline);
  /// Closes the connections that are left, and cancels and joins the handlers that own one.
  void close_all();
  void check_times();
  /// Those that it serves, and those that wait to be handed over.
  [[nodiscard]] std::int64_t connections() const noexcept { return row_.connections + std::ssize(leavers_); }

 private:
  void accept_from(UniqueFd fd, const Server& server);
  void take_from(const Passage& passage);
  /// Returns why it can take no more.
  [[nodiscard]] Error take_all(const Passage& passage);
  /// The connection must have been counted on the board.
  void place(Stream stream, const Server& server, std::string_view input, bool may_pass_on);
  void serve(Stream stream, const Server& server, std::string_view input);
  void on_gone(Connection& connection, std::optional<Parcel> moved) override;
  void send_leavers();
  /// `visit` may end the connection that it is given.
  void for_each_connection(FunctionRef<void(Connection&)> visit);

  const Commons& commons_;
  std::size_t worker_;
  WorkerRow& row_;
  std::shared_ptr<Dispatcher> dispatcher_;
  std::vector<UniqueFd> sockets_;                      // Until `open`.
  HookList<Connection, ConnectionOwner> connections_;  // It holds a reference to each.
  std::deque<Parcel> leavers_;
  Throttle troubles_{log::Level::warning};
  TaskSet owners_;
  TaskSet doors_;
};

}  // namespace mt::detail::frame
