#pragma once

#include <micro_thread/base/function_ref.h>
#include <sync_frame/internal/serve/connection.h>
#include <sync_frame/internal/serve/dispatcher.h>
#include <sync_frame/internal/worker/handshakes.h>
#include <sync_frame/internal/worker/worker_resources.h>

#include <deque>

namespace mt::detail::frame {

/// Where a worker's connections come from and go to: its listeners, the other workers, and the next binary.
class Acceptor final : ConnectionOwner {
 public:
  /// Takes its own descriptors for the sockets. Throws BadResult.
  Acceptor(const WorkerResources& resources, std::size_t worker, std::shared_ptr<ServeContext> context,
           Dispatcher& dispatcher);
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  ~Acceptor() { close_all(); }

  void open();
  /// Takes no more work, and waits for what it has. False if some is left at the deadline.
  [[nodiscard]] bool drain(Ending ending, Deadline deadline);
  /// Closes the connections that are left, and cancels and joins the handlers that own one.
  void close_all();
  void close_connections();
  void check_times();
  /// Those that it serves, and those that wait to be handed over.
  [[nodiscard]] std::int64_t connections() const noexcept { return row_.connections + std::ssize(leavers_); }

 private:
  void accept_from(UniqueFd fd, const Server& server);
  void take_from(const HandoverQueue& queue);
  /// Returns why it can take no more.
  [[nodiscard]] Error take_all(const HandoverQueue& queue);
  /// Counts one more connection on the table, once `limits.connections` allows.
  void wait_for_place();
  /// The connection must have been counted on the table. False if it went to another worker.
  bool place(Stream stream, const Server& server, std::string_view input, bool may_pass_on);
  void drop(const std::exception& why);
  void secure(Stream stream, const Server& server, std::shared_ptr<const TlsServerContext> tls);
  void serve(Stream stream, const Server& server, std::string_view input);
  void on_gone(ClientConnection& connection, std::optional<PassedConnection> moved) override;
  void switch_to_http2(const Binding& binding, Stream stream, std::string_view input) override;
  void serve_http2(const Binding& binding, Stream stream, std::string_view input);
  void send_leavers();
  /// `visit` may end the connection that it is given.
  void for_each_connection(FunctionRef<void(ClientConnection&)> visit);

  const WorkerResources& resources_;
  std::size_t worker_;
  WorkerRow& row_;
  std::shared_ptr<ServeContext> context_;
  Dispatcher& dispatcher_;
  std::vector<UniqueFd> sockets_;                            // Until `open`.
  HookList<ClientConnection, ConnectionOwner> connections_;  // It holds a reference to each.
  std::deque<PassedConnection> leavers_;
  Throttle troubles_{log::Level::warning};
  std::uint64_t ended_ = 0;
  bool is_draining_ = false;
  TaskSet owners_;
  Handshakes handshakes_{*context_, row_.handshakes};
  TaskSet listeners_;
};

}  // namespace mt::detail::frame
