#pragma once

// The Redis client. Link libmt-redis.

#include <micro_thread/redis/client_options.h>
#include <micro_thread/redis/reply.h>
#include <micro_thread/redis/script.h>
#include <micro_thread/redis/subscription.h>
#include <micro_thread/redis/transaction.h>

namespace mt::detail::redis {
class ClientState;
}  // namespace mt::detail::redis

namespace mt::redis {

/// The connections to a Redis server, a group of them or a cluster. Calls from many micro-threads share a
/// connection, and are pipelined by themselves. Copies share it all. Calls that are under way when the last
/// copy goes still finish.
///
/// It may be made anywhere. It then belongs to the first scheduler that calls it: use and destroy it there,
/// or after that has ended.
class Client {
 public:
  /// The type of its options, for `App::client`.
  using Options = ClientOptions;

  /// Connects to nothing yet. Throws BadResult for a bad option.
  explicit Client(ClientOptions options);
  /// With that URL, and the default options.
  explicit Client(std::string_view url);
  // A move copies, so no Client is ever empty.
  Client(const Client&) = default;
  Client& operator=(const Client&) = default;

  /// Runs a command, and converts its reply as `Reply::as` does. An error reply is an Error with a `Code`.
  template <class T = Reply, detail::redis::Text Name, Argument... Args>
  [[nodiscard]] Result<T> call(const Name& name, const Args&... args) const {
    return call<T>(Command(name, args...));
  }
  /// The same, with a deadline and options. Once the command may have run, it is sent again only if it is a
  /// read or `options.idempotent` is set.
  template <class T = Reply>
  [[nodiscard]] Result<T> call(const Command& command, Deadline deadline = {},
                               const CallOptions& options = {}) const {
    if constexpr (std::same_as<T, Reply>) {
      return run(command, deadline, options);
    } else {
      return detail::redis::typed<T>(run(command, deadline, options));
    }
  }

  /// Sends the commands together, and gives an outcome for each. They run in order, but not atomically.
  [[nodiscard]] std::vector<Result<Reply>> pipeline(std::span<const Command> commands, Deadline deadline = {},
                                                    const CallOptions& options = {}) const;
  [[nodiscard]] std::vector<Result<Reply>> pipeline(std::initializer_list<Command> commands,
                                                    Deadline deadline = {},
                                                    const CallOptions& options = {}) const {
    return pipeline(std::span(commands), deadline, options);
  }

  /// Runs the commands atomically, between MULTI and EXEC. The reply is the array of theirs. One that fails
  /// as it runs is an error in that array, and Redis does not undo the others.
  template <class T = Reply>
  [[nodiscard]] Result<T> multi(std::span<const Command> commands, Deadline deadline = {},
                                const CallOptions& options = {}) const {
    return detail::redis::typed<T>(run_multi(commands, deadline, options));
  }
  template <class T = Reply>
  [[nodiscard]] Result<T> multi(std::initializer_list<Command> commands, Deadline deadline = {},
                                const CallOptions& options = {}) const {
    return multi<T>(std::span(commands), deadline, options);
  }

  /// Runs a script by its SHA-1, and sends the source only if the server lacks it.
  template <class T = Reply, Argument... Args>
  [[nodiscard]] Result<T> eval(const Script& script, const Keys& keys = {}, const Args&... args) const {
    return eval<T>(script.with(keys, args...));
  }
  template <class T = Reply>
  [[nodiscard]] Result<T> eval(const ScriptCall& script, Deadline deadline = {},
                               const CallOptions& options = {}) const {
    return detail::redis::typed<T>(run_script(script, deadline, options));
  }

  /// Begins an optimistic transaction, on a connection of its own.
  [[nodiscard]] Result<Transaction> watch(const Keys& keys, Deadline deadline = {}) const;
  /// Subscribes, on a connection of its own, and returns once the server has confirmed all of it.
  [[nodiscard]] Result<Subscription> subscribe(SubscriptionOptions options, Deadline deadline = {}) const;

  /// Applies new options to later calls. A new URL, login or database gets new connections, and calls that
  /// are under way finish on the old ones. On failure nothing changes.
  Result<void> configure(ClientOptions options);
  /// The counters, and each server's state. Call it on the client's scheduler.
  [[nodiscard]] BackendStats stats() const;

 private:
  [[nodiscard]] Result<Reply> run(const Command& command, Deadline deadline,
                                  const CallOptions& options) const;
  [[nodiscard]] Result<Reply> run_multi(std::span<const Command> commands, Deadline deadline,
                                        const CallOptions& options) const;
  [[nodiscard]] Result<Reply> run_script(const ScriptCall& script, Deadline deadline,
                                         const CallOptions& options) const;

  std::shared_ptr<detail::redis::ClientState> state_;
};

}  // namespace mt::redis
