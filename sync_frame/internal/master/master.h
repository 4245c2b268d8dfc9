#pragma once

#include <micro_thread/diag/watchdog.h>
#include <micro_thread/sync/event.h>
#include <micro_thread/sync/task_set.h>
#include <sync_frame/internal/admin/admin_listener.h>
#include <sync_frame/internal/admin/admin_pages.h>
#include <sync_frame/internal/master/control_line.h>
#include <sync_frame/internal/master/sockets.h>
#include <sync_frame/internal/master/worker_launcher.h>

#include <deque>

namespace mt::detail::frame {

/// What the process was started with.
struct Inheritance {
  std::vector<InheritedSocket> sockets{};
  std::optional<HandoverQueue> hand_over{};
  /// Runs in a forked worker, to close the rest.
  std::function<void()> let_go = [] {};
};

/// Holds the sockets, and starts, watches, replaces and stops the workers. Use it on one scheduler, which
/// does no serving. It knows nothing of signals.
class Master {
 public:
  /// Binds the sockets. The blueprint has its config. Throws.
  Master(Blueprint& blueprint, std::shared_ptr<Logger> logger, Inheritance inheritance);
  Master(const Master&) = delete;
  Master& operator=(const Master&) = delete;
  ~Master() = default;

  /// Returns once every worker has started; none serves yet. Throws if one cannot. In a test they run on
  /// `simulated` threads.
  void start(std::span<SimulatedThread> simulated = {});
  /// Lets the workers serve, and waits until they do.
  void serve();
  /// Throws ConfigError, and then nothing has changed.
  void reload();
  /// Waits until the workers have the config, and have run their `on_reload` functions.
  void await_reload();
  /// Has the worker process `pid` hand its connections over, and starts another.
  void replace(pid_t pid);
  /// From now on the health checks say that it is not ready. It serves as before.
  void become_lame_duck();
  /// Whether some worker does not hang.
  [[nodiscard]] bool is_alive() const;
  [[nodiscard]] bool is_worker(pid_t pid) const;
  /// `how` is `stop` or `retire`. False if some worker outlasted its time: a process is then killed, and a
  /// thread is still there.
  [[nodiscard]] bool stop(Order how);

  [[nodiscard]] const WorkerResources& resources() const noexcept { return resources_; }

 private:
  using Phase = AdminPages::Phase;

  struct Post {
    std::optional<ControlLine> line{std::in_place};  // Empty between two lives.
    std::optional<TimePoint> replaced_at{};
    std::uint64_t reloads_at_birth = 0;
    bool has_started = false;
    bool silent = false;
    bool reported = false;  // As hanging.
  };

  bool work(std::size_t index);
  bool work_in_own_process(std::size_t index, UniqueFd control);
  void close_workers_ends(std::size_t index) noexcept;
  void open_admin();
  /// Null unless the worker is a process that the admin listener asks.
  [[nodiscard]] std::shared_ptr<InquiryLine>* inquiry_line(std::size_t index) noexcept;
  void supervise(std::size_t index);
  [[nodiscard]] std::string follow_life(std::size_t index);
  [[nodiscard]] bool restart(std::size_t index);
  void watch();
  void check_health(std::size_t index, const Config& config);
  /// False if some connection is still in the intake.
  bool rescue_connections(std::size_t index);
  void start_minding_hand_over();
  void mind_hand_over();

  WorkerResources resources_;
  const std::shared_ptr<const Config> first_config_;
  std::vector<Post> posts_;
  Phase phase_ = Phase::starting;
  Order how_to_stop_ = Order::stop;
  std::uint64_t reloads_ = 0;
  std::string start_failure_;
  std::deque<PassedConnection> held_;  // From the hand-over, until some worker can take them.
  Event reported_;
  Event stopping_;
  std::unique_ptr<WorkerLauncher> launcher_;
  TaskSet supervisors_;
  TaskSet watcher_;
  TaskSet minder_;
  std::optional<AdminPages> pages_;
  std::optional<AdminListener> admin_;
  bool has_predecessor_;
  std::function<void()> let_go_;
};

/// Nothing if the config turns it off. Throws.
[[nodiscard]] std::optional<Watchdog> start_watchdog(const Config& config);

}  // namespace mt::detail::frame
