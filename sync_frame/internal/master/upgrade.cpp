#include <sync_frame/internal/master/upgrade.h>

#include <micro_thread/http/detail/text.h>
#include <micro_thread/net/frame_reader.h>
#include <micro_thread/net/wait_fd.h>
#include <micro_thread/sched/current.h>
#include <sync_frame/internal/master/environment.h>
#include <sync_frame/internal/master/init_process.h>
#include <sync_frame/internal/master/spawn.h>
#include <sync_frame/internal/master/systemd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

namespace mt::detail::frame {
namespace {

using namespace std::chrono_literals;

constexpr const char* variable_name = "MT_UPGRADE";
constexpr std::size_t longest_report = 4096;

// systemd waits for a service's main process only if that is its own child.
pid_t launch(const WorkerResources& resources, const std::string& folder, int report, bool as_sibling) {
  // By its name and not /proc/self/exe, which is the old file.
  Program program{
      .arguments = resources.blueprint.arguments, .environment = {}, .folder = folder, .descriptors = {}};
  std::string bequest = fmt::format("{}={}", variable_name, as_sibling ? ::getppid() : ::getpid());
  const auto bequeath = [&](int fd, std::string_view label = {}) {
    program.descriptors.push_back(fd);
    bequest += fmt::format("\n{} {}", fd, label);
  };
  for (const int fd : {report, resources.hand_over.entrance(), resources.hand_over.exit()}) bequeath(fd);
  for (const auto* sockets : {&resources.sockets, &resources.admin_sockets}) {
    for (const ServerSocket& socket : *sockets) bequeath(socket.fd.get(), socket.label);
  }

  program.environment.push_back(std::move(bequest));
  if (::getpid() == 1) program.environment.push_back(fmt::format("{}=1", InitProcess::variable_name));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::string_view text = *entry; http::cut(text, '=') != variable_name)
      program.environment.emplace_back(*entry);
  }
  return as_sibling ? spawn_sibling(std::move(program)) : spawn_child(std::move(program));
}

/// Gives one that is not ours to reap a moment to end by itself, then kills it.
std::string see_off(int pidfd) {
  const Shield shield;
  if (!wait_readable(pidfd, 1s)) ::syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, nullptr, 0);
  return "ended";
}

/// Gives it a moment to end by itself, then kills it. Says how it ended.
std::string reap(pid_t pid) {
  const Shield shield;
  int status = 0;
  for (const Deadline patience = 1s; ::waitpid(pid, &status, WNOHANG) == 0; (void)sleep(2ms)) {
    if (patience.passed()) ::kill(pid, SIGKILL);
  }
  return describe_end(WEXITSTATUS(status), WIFSIGNALED(status) ? WTERMSIG(status) : 0);
}

}  // namespace

Successor start_successor(const WorkerResources& resources, const std::string& folder, Duration patience) {
  std::array<UniqueFd, 2> ends = socket_pair(SOCK_STREAM);
  Stream line = Stream::adopt(ends[0].release()).value();
  const bool is_sibling = is_child_of_systemd();
  const pid_t pid = launch(resources, folder, ends[1].get(), is_sibling);
  const UniqueFd sibling(is_sibling ? static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)) : -1);
  ends[1].reset();

  FrameReader reader(line, framing::u32_be());
  const Result<std::string_view> report = reader.next(patience);
  const std::string failure(framing::u32_be().body(report.value_or("")));
  if (report && failure.empty()) return {pid, std::move(line)};

  const bool gave_up = report.failed_with(Errc::timed_out) || report.failed_with(Errc::cancelled);
  if (gave_up) ::kill(pid, SIGTERM);
  const std::string end = is_sibling ? see_off(sibling.get()) : reap(pid);
  if (report) throw std::runtime_error(failure);
  if (report.failed_with(Errc::cancelled)) throw std::runtime_error("this one is stopping");
  throw std::runtime_error(gave_up ? "the new binary was not ready within timeouts.start"
                                   : fmt::format("the new binary {} before it was ready", end));
}

std::optional<Predecessor> Predecessor::find(Inheritance& inheritance) {
  std::string_view lines = variable(variable_name);
  if (leading_number(http::cut(lines, '\n')) != ::getppid())
    return std::nullopt;  // Or it is meant for an ancestor.
  const auto next = [&]() -> InheritedSocket {
    std::string_view line = http::cut(lines, '\n');
    UniqueFd fd = claim_inherited(leading_number(http::cut(line, ' ')));
    return {std::move(fd), std::string(line)};
  };
  Predecessor predecessor(next().fd);
  UniqueFd entrance = next().fd;
  inheritance.hand_over.emplace(std::move(entrance), next().fd);
  while (!lines.empty()) inheritance.sockets.push_back(next());
  // Or a program that a handler starts could take it for its own, once that is an orphan.
  ::unsetenv(variable_name);  // NOLINT(concurrency-mt-unsafe): glibc frees nothing, and ours have not started
  return predecessor;
}

void Predecessor::report(std::string_view failure) {
  const Buffer frame = framing::u32_be().encode(failure.substr(0, longest_report)).value();
  if (!std::exchange(has_reported_, true)) ::send(line_.get(), frame.data(), frame.size(), MSG_NOSIGNAL);
  if (!failure.empty()) line_.reset();
}

void Predecessor::await_end() {
  std::ignore = wait_readable(line_.get());
  line_.reset();
}

}  // namespace mt::detail::frame
