// mt-load, a load generator. docs/load.md is its manual.

#include <load/flags.h>
#include <load/grpc.h>
#include <load/report.h>
#include <load/run.h>
#include <micro_thread/micro_thread.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <csignal>

namespace load {
namespace {

constexpr std::chrono::seconds resolve_timeout{10};

/// Throws if the connections cannot all be open at once.
void raise_descriptor_limit(const Plan& plan) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  const std::size_t needed = plan.connections + (8 * (plan.threads + 2));
  if (needed > limit.rlim_max)
    throw std::runtime_error(
        fmt::format("{} connections need {} descriptors, and the limit is {} (ulimit -Hn)", plan.connections,
                    needed, limit.rlim_max));
}

/// A descriptor that turns readable at SIGINT or SIGTERM. Threads that start later inherit the mask.
int catch_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  const int fd = ::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
  if (fd < 0) throw std::system_error(errno, std::system_category(), "signalfd");
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return fd;
}

int execute(Command& command) {
  Plan& plan = command.plan;
  mt::Result<std::vector<mt::Endpoint>> addresses = mt::resolve(command.address, resolve_timeout);
  if (!addresses) {
    fmt::print(stderr, "mt-load: {}\n", addresses.error());
    return addresses.failed_with(mt::Errc::bad_address) ? bad_flags_status : 1;
  }
  plan.addresses = std::move(*addresses);
  // A datagram socket connects whether or not anything listens, and more servers have IPv4.
  if (const auto ipv4 = std::ranges::find(plan.addresses, AF_INET, &mt::Endpoint::family);
      plan.protocol == Protocol::udp && ipv4 != plan.addresses.end()) {
    std::rotate(plan.addresses.begin(), ipv4, ipv4 + 1);
  }
  if (plan.protocol == Protocol::grpc) prepare_grpc(plan);

  const int signals = catch_stop_signals();
  mt::Event stop;
  const mt::Task<> watcher = mt::spawn([&] {
                               if (mt::wait_readable(signals)) stop.set();
                             }).value();
  Tally before;
  const Tally tally = run(plan, stop, [&](const Tally& now) {
    if (!command.quiet) std::fputs(progress_line(now, before).c_str(), stderr);
    before = now;
  });
  fmt::print("{}", command.json ? json_summary(tally) : text_summary(tally));
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::system_category(), "write the summary");
  return tally.passed() ? 0 : 1;
}

}  // namespace
}  // namespace load

int main(int argc, char** argv) try {
  std::variant<load::Command, int> parsed = load::parse_flags(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  auto& command = std::get<load::Command>(parsed);
  load::raise_descriptor_limit(command.plan);
  return mt::run([&] { return load::execute(command); });
} catch (const std::invalid_argument& error) {
  fmt::print(stderr, "mt-load: {}\n", error.what());
  return load::bad_flags_status;
} catch (const std::exception& error) {
  fmt::print(stderr, "mt-load: {}\n", error.what());
  return 1;
}
