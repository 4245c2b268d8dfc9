#pragma once

#include <sync_frame/internal/worker/acceptor.h>

namespace mt::detail::frame {

/// The stack of the frame's own micro-threads that run parsers, forks and the user's start and stop
/// functions.
inline constexpr std::size_t roomy_stack = std::size_t{1} << 20U;

/// One worker's life, on the calling scheduler: start, serve as the master orders, drain and stop.
class Worker {
 public:
  Worker(WorkerResources& its_resources, std::size_t its_index);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Returns false if it could not start.
  [[nodiscard]] bool run(Stream control);

  /// For a test's kill, before it cancels the worker: no reply leaves any more, and `on_stop` will not run.
  void cut_off() noexcept;

  /// Throws BadResult outside a worker.
  [[nodiscard]] static Worker& current();
  [[nodiscard]] ServeContext& context() const noexcept { return *context_; }

  WorkerResources& resources;
  const std::size_t index;
  std::vector<std::shared_ptr<void>> states;
  std::vector<ProcessSender> senders;
  Event stopping;
  Event unready;             ///< Set with `stopping`, or before it for a lame duck.
  bool is_retiring = false;  ///< It stops, but a successor serves on.

 private:
  void start();
  [[nodiscard]] Ending obey(Stream& control);
  void open();
  void configure(std::string_view packed);
  void run_reload_steps();
  void reopen_log();
  void stop(Ending ending);
  void clean_up();
  void beat();
  void read_mail(ProcessReceiver& receiver);
  void guarded(const char* what, const std::function<void()>& function);

  LogScope log_scope_;
  ThreadSlot<Worker> slot_{*this};
  WorkerRow& row_;
  std::shared_ptr<ServeContext> context_;
  Dispatcher dispatcher_;
  std::optional<Acceptor> acceptor_;
  std::size_t reloads_due_ = 0;
  bool is_cut_off_ = false;
  TaskSet users_;  // What runs the user's functions outside requests.
  TaskSet jobs_;
  TaskSet mail_;
  TaskSet own_;
};

}  // namespace mt::detail::frame
