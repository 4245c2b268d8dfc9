#include "deployment.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>

namespace servers {
namespace {

void await(std::string_view what, mt::FunctionRef<bool()> holds) {
  if (!eventually(holds)) throw std::runtime_error(fmt::format("waited in vain for {}", what));
}

}  // namespace

Deployment::Deployment(std::string_view config) {
  folder.write("server.toml", config);
  // The master that an upgrade starts becomes this process's child when the old one exits.
  std::array<int, 2> ends{};
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || ::pipe2(ends.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::system_category(), "prepare a deployment");
  const mt::UniqueFd far_end(ends[0]);
  lifeline_.reset(ends[1]);
  // The keeper leads the group, and kills it once this process has let go of the pipe.
  keeper_.emplace(Command{"/bin/sh", "-c", "read -r line; kill -s KILL -- -$$"}, [&] {
    return std::signal(SIGTERM, SIG_IGN) != SIG_ERR && std::signal(SIGINT, SIG_IGN) != SIG_ERR &&
           std::signal(SIGHUP, SIG_IGN) != SIG_ERR && ::setpgid(0, 0) == 0 &&
           ::prctl(PR_SET_PDEATHSIG, 0) == 0 && ::dup2(far_end.get(), STDIN_FILENO) >= 0;
  });
  await("the process group", [&] { return ::getpgid(keeper_->pid()) == keeper_->pid(); });
}

Deployment::~Deployment() {
  if (testing::Test::HasFailure() || std::uncaught_exceptions() != 0) std::cerr << "The log:\n" << log();
  signal_group(SIGKILL);
  first_.reset();
  keeper_->wait();
  while (::waitpid(-keeper_->pid(), nullptr, 0) > 0) {
  }
}

void Deployment::launch(const std::string& program, const Command& flags,
                        const std::function<bool()>& prepare) {
  Command command{program, "--config", "server.toml", "--pid-file", "server.pid"};
  if (std::ranges::find(flags, "--listen") == flags.end()) command.emplace_back("--listen=127.0.0.1:0");
  command.insert(command.end(), flags.begin(), flags.end());
  first_.emplace(std::move(command), [&] {
    return ::setpgid(0, keeper_->pid()) == 0 && ::chdir((folder / ".").c_str()) == 0 &&
           (!prepare || prepare());
  });
  master_ = first_->pid();
}

void Deployment::start(const std::string& program, const Command& flags,
                       const std::function<bool()>& prepare) {
  launch(program, flags, prepare);
  await("the start", [&] { return times_logged("serving with") != 0 || !first_->running(); });
  if (!first_->running()) throw std::runtime_error("the server did not start");
}

void Deployment::upgrade() {
  signal(SIGUSR2);
  if (const int code = exit_code(); code != 0)
    throw std::runtime_error(fmt::format("the old master exited with {}", code));
  await_log(fmt::format("pid {} has retired", master_));
  master_ = std::stoi(folder.read("server.pid"));
}

int Deployment::exit_code() {
  if (master_ == first_->pid()) {
    await("the master's end", [&] { return !first_->running(); });
    return first_->wait();
  }
  int status = 0;
  await("the master's end", [&] { return ::waitpid(master_, &status, WNOHANG) == master_; });
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

mt::Endpoint Deployment::address(std::string_view listener) const {
  const std::string text = log();
  const std::size_t end = text.rfind(fmt::format(" ({}, streams)", listener));
  const std::size_t begin = text.rfind(' ', end - 1) + 1;
  return mt::Endpoint::parse(text.substr(begin, end - begin)).value();
}

bool Deployment::refuses_connections() const {
  return mt::connect(address(), patience).failed_with(std::errc::connection_refused);
}

std::string Deployment::log() const { return (first_ ? first_->output() : "") + folder.read("server.log"); }

int Deployment::times_logged(std::string_view text) const {
  const std::string all = log();
  int times = 0;
  for (std::size_t at = all.find(text); at != std::string::npos; at = all.find(text, at + 1)) ++times;
  return times;
}

void Deployment::await_log(std::string_view text, int times) const {
  await(fmt::format("{:?} in the log", text), [&] { return times_logged(text) >= times; });
}

void freeze(pid_t pid) {
  ::kill(pid, SIGSTOP);
  await("a process to stop", [&] { return status_of(pid).state == 'T'; });
}

Load::Load(const mt::Endpoint& server, const Command& flags) {
  Command command{MT_LOAD, server.to_string(), "--duration", "100s", "--timeout", "20s", "--json"};
  command.insert(command.end(), flags.begin(), flags.end());
  process_.emplace(std::move(command));
  await("mt-load's first line of progress", [&] { return !process_->output().empty(); });
}

void Load::expect_no_failure() {
  ASSERT_TRUE(process_->running()) << process_->output();
  ::kill(process_->pid(), SIGINT);
  EXPECT_EQ(process_->wait(), 0) << process_->output();
  EXPECT_THAT(process_->output(), testing::ContainsRegex(R"("failed":0,"ok":[1-9])"));
}

}  // namespace servers
