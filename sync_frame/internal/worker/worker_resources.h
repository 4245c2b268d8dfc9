#pragma once

#include <micro_thread/mailbox/process_mailbox.h>
#include <sync_frame/internal/log/logger.h>
#include <sync_frame/internal/worker/blueprint.h>
#include <sync_frame/internal/worker/handover_queue.h>
#include <sync_frame/internal/worker/worker_table.h>

namespace mt::detail::frame {

struct ServerSocket {
  const Server* server;
  /// The server's type and listener, and the address that was asked for. A new binary finds its own by this.
  std::string label;
  UniqueFd fd;
  Endpoint address;
};

/// What the master sets up for all workers, to share or to inherit.
struct WorkerResources {
  Blueprint& blueprint;
  std::shared_ptr<Logger> logger;
  const WorkerTable& table;
  std::vector<ServerSocket> sockets{};
  std::vector<ServerSocket> admin_sockets{};
  /// Connections for whichever worker comes first. It passes from each binary to the next, as the sockets do.
  HandoverQueue hand_over;
  /// For each worker, the connections that others passed to it.
  std::vector<HandoverQueue> intakes{};
  /// For each worker, if there is an `on_message`.
  std::vector<ProcessMailbox> mailboxes{};
};

/// The first byte of a frame from the master to a worker. A worker sends one frame, when it has started:
/// empty, or else why it could not.
enum class Order : char {
  configure = 'c',  ///< `Config::pack` follows, for a worker process.
  reopen_log = 'l',
  serve = 'g',
  lame_duck = 'd',
  stop = 's',
  retire = 'r',  ///< Stop, and hand the connections over.
};

}  // namespace mt::detail::frame
