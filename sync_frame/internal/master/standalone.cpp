#include <sync_frame/internal/master/standalone.h>

#include <micro_thread/base/log.h>
#include <micro_thread/sched/run.h>
#include <sync_frame/internal/config/environment_keys.h>
#include <sync_frame/internal/log/last_lines.h>
#include <sync_frame/internal/master/environment.h>
#include <sync_frame/internal/master/master_process.h>
#include <sync_frame/internal/master/signals.h>
#include <sys/resource.h>

namespace mt::detail::frame {
namespace {

void allow_all_descriptors() noexcept {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

int serve(Blueprint& blueprint, std::optional<Predecessor>& predecessor) {
  // First, before any descriptor of ours could pass for an inherited one.
  Inheritance inheritance{sockets_from_systemd()};
  predecessor = Predecessor::find(inheritance);

  blueprint.flags = Flags::parse(blueprint.schema, blueprint.arguments);
  if (!blueprint.flags.help.empty()) {
    fmt::print("{}", blueprint.flags.help);
    return 0;
  }
  read_environment(blueprint.schema, environ, blueprint.flags);
  blueprint.config.set(Config::load(blueprint.schema, blueprint.flags));
  if (blueprint.flags.check_config) {
    for (const std::string& warning : blueprint.flags.warnings) fmt::print(stderr, "{}\n", warning);
    fmt::print("{}", blueprint.config.get()->show());
    return 0;
  }

  catch_signals();
  save_last_log_lines();
  allow_all_descriptors();
  set_log_sink([](std::string_view line) { log::write(log::Level::warning, line); });
  return mt::run([&] { return MasterProcess(blueprint, predecessor).run(std::move(inheritance)); },
                 {.io_uring = false});
}

}  // namespace

int run_standalone(Blueprint& blueprint) {
  std::optional<Predecessor> predecessor;
  const auto fail = [&](const std::exception& error, int code) {
    report_failure(blueprint, predecessor, error.what());
    return code;
  };
  try {
    return serve(blueprint, predecessor);
  } catch (const ConfigError& error) {
    return fail(error, 2);
  } catch (const std::exception& error) {
    return fail(error, 1);
  }
}

}  // namespace mt::detail::frame
