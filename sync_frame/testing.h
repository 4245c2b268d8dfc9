#pragma once

// Whole services inside a test. Use it in an `MT_TEST`, or under `mt::test::run`.

#include <sync_frame/app.h>

#include <map>

namespace mt::test {

/// An App that runs on the test's own scheduler, and so on its virtual time and under its seed. Its workers
/// are micro-threads, each with its own state. Its listeners get Unix addresses of their own, unless the
/// flags give others. By default it has one worker, and logs only errors.
class Server {
 public:
  /// Does what `main` does between making the App and calling `run`.
  using Describe = std::function<void(App& app)>;

  /// Starts it. Throws as `App::start` does, and BadResult outside a scheduler.
  explicit Server(Describe describe, std::vector<std::string> flags = {});
  Server(Server&&) noexcept = default;
  Server& operator=(Server&&) = delete;
  /// Kills it.
  ~Server() { kill(); }

  /// It stays the same after a `restart`.
  [[nodiscard]] const Endpoint& address(const std::string& listener = "main") const;
  /// For `stats`, `reload` and a graceful `stop`. A `restart` replaces it.
  [[nodiscard]] App& app() const noexcept { return *app_; }

  /// Freezes it, as SIGSTOP does: none of its micro-threads runs, while its timers fall due.
  void pause() noexcept;
  /// Undoes `pause`, as SIGCONT does.
  void resume() noexcept;
  /// As SIGKILL: its connections close with no reply, and `on_stop` does not run. Its micro-threads are
  /// cancelled and awaited, and its workers' state is destroyed.
  void kill() noexcept;
  /// Kills it if it runs, then describes and starts a new App.
  void restart();

 private:
  Describe describe_;
  std::vector<std::string> flags_;
  std::map<std::string, Endpoint> addresses_;
  std::unique_ptr<App> app_;
};

}  // namespace mt::test
