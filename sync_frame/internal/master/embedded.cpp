#include <sync_frame/internal/master/embedded.h>

#include <micro_thread/sched/current.h>
#include <sync_frame/internal/worker/worker.h>

namespace mt::detail::frame {

Embedded::Embedded(Blueprint& blueprint)
    : thread_(
          SchedulerThreads::start({.count = 1, .scheduler = {.stack_size = roomy_stack, .io_uring = false}})
              .value()) {
  blueprint.flags = Flags::parse(blueprint.schema, blueprint.arguments);
  const std::shared_ptr<const Config> config = Config::load(blueprint.schema, blueprint.flags);
  if (config->processes || !config->get<std::string>("pid_file").empty() || blueprint.flags.check_config ||
      !blueprint.flags.help.empty()) {
    throw ConfigError("--mode processes, --pid-file, --check-config and --help need App::run");
  }
  blueprint.config.set(config);
  try {
    on_own_thread([&] {
      log_.emplace(std::make_shared<Logger>(*config)).logger->start_thread();
      master_.emplace(blueprint, log_->logger, Inheritance());
      master_->start();
      master_->serve();
    });
  } catch (...) {
    stop();
    throw;
  }
}

void Embedded::on_own_thread(FunctionRef<void()> work) {
  const Shield shield;  // The server has timeouts of its own, and must not be left half way.
  thread_
      .run_on(0,
              [&] {
                const std::lock_guard lock(turn_);
                work();
              })
      .value();
}

void Embedded::reload() {
  on_own_thread([this] {
    if (!master_) throw std::logic_error("the App has stopped");
    master_->reload();
  });
}

void Embedded::stop() {
  on_own_thread([this] {
    if (master_) (void)master_->stop(Order::stop);
    master_.reset();
    log_.reset();
  });
}

}  // namespace mt::detail::frame
