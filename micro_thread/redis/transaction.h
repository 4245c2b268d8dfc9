#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/redis/command.h>
#include <micro_thread/redis/reply.h>

#include <memory>

namespace mt::redis {

/// What `Client::watch` gives: a connection on which some keys are watched. Read with `call`, and write with
/// `commit`. If it is destroyed before that, nothing is written. One micro-thread may use it at a time.
class Transaction {
 public:
  Transaction(Transaction&& other) noexcept;
  Transaction& operator=(Transaction&& other) noexcept;
  ~Transaction();

  /// Runs a command now, as `Client::call` does, but never repeats it.
  template <class T = Reply, detail::redis::Text Name, Argument... Args>
  [[nodiscard]] Result<T> call(const Name& name, const Args&... args) {
    return call<T>(Command(name, args...));
  }
  template <class T = Reply>
  [[nodiscard]] Result<T> call(const Command& command, Deadline deadline = {}) {
    return detail::redis::typed<T>(run({&command, 1}, false, deadline));
  }

  /// Runs the commands as `Client::multi` does, and ends the transaction. It fails with `Code::conflict`, and
  /// runs none, if a watched key has changed. Begin again then.
  template <class T = Reply>
  [[nodiscard]] Result<T> commit(std::span<const Command> commands, Deadline deadline = {}) {
    return detail::redis::typed<T>(run(commands, true, deadline));
  }
  template <class T = Reply>
  [[nodiscard]] Result<T> commit(std::initializer_list<Command> commands, Deadline deadline = {}) {
    return commit<T>(std::span(commands), deadline);
  }

 private:
  friend class Client;
  struct State;
  explicit Transaction(std::unique_ptr<State> state) noexcept;

  [[nodiscard]] Result<Reply> run(std::span<const Command> commands, bool commits, Deadline deadline);

  std::unique_ptr<State> state_;
};

}  // namespace mt::redis
