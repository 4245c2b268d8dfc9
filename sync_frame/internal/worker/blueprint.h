#pragma once

#include <micro_thread/base/detail/thread_mutex.h>
#include <sync_frame/internal/http/http_protocol.h>
#include <sync_frame/internal/worker/worker_table.h>
#include <sync_frame/shared_function.h>

namespace mt::detail::frame {

/// What serves one listener's streams, or its datagrams.
struct Server {
  std::string listener;
  int type = SOCK_STREAM;
  std::unique_ptr<Protocol> protocol{};
  std::function<void(Stream&)> own_connection{};  ///< In place of a protocol.
  std::size_t first_route = 0;                    ///< In the blueprint's `routes`.
};

[[nodiscard]] inline std::invalid_argument served_twice(std::string_view listener) {
  return std::invalid_argument(
      fmt::format("the listener {:?} is served twice: give one another name", listener));
}

struct RouteName {
  std::string listener;
  std::string route;
};

/// All that the user told an App. Once the server starts, only `config` changes.
struct Blueprint {
  /// Both throw `std::invalid_argument` if the listener cannot have it.
  void add_server(Server server);
  /// Adds it, unless the listener has it.
  [[nodiscard]] HttpProtocol& http_of(const std::string& listener);

  std::vector<std::string> arguments;  ///< The program's name first.
  Schema schema{};
  Flags flags{};
  LiveConfig config{};

  std::vector<SharedMiddleware> middleware{};
  std::vector<Server> servers{};
  /// Each gives a worker's state for its slot; null for an `on_start` function.
  std::vector<std::function<std::shared_ptr<void>()>> start_steps{};
  std::vector<std::function<void()>> stop_steps{};
  std::vector<std::function<void()>> reload_steps{};
  std::vector<std::pair<Duration, std::function<void()>>> timers{};
  std::vector<std::pair<Duration, std::function<void()>>> jobs{};  ///< For the first worker alone.
  std::optional<ReplyFunction<std::string_view>> on_message{};
  std::string_view (*name_of_grpc_code)(int code) = nullptr;

  // Set once by the master, before any worker starts. They outlast it.
  mutable ThreadMutex started_mutex{};
  std::vector<std::pair<std::string, Endpoint>> addresses{};
  std::vector<RouteName> routes{};
  std::optional<WorkerTable> table{};
};

}  // namespace mt::detail::frame
