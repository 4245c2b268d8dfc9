#include "server_process.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "eventually.h"

namespace servers {

std::optional<std::string> find_program(std::string_view name) {
  const char* path = std::getenv("PATH");
  std::string unpacked = fmt::format("{0}/usr/bin:{0}/usr/sbin", UNPACKED_SERVERS_DIR);
  std::error_code none;
  for (const auto& version :
       std::filesystem::directory_iterator(UNPACKED_SERVERS_DIR "/usr/lib/postgresql", none))
    unpacked += ':' + (version.path() / "bin").string();
  std::istringstream folders(fmt::format("{}:{}:/usr/sbin:/sbin", unpacked, path ? path : ""));
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string candidate = fmt::format("{}/{}", folder, name);
    if (::access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return std::nullopt;
}

ServerProcess::ServerProcess(const ServerKind& kind) : kind_(kind) {
  // A server that also needs the UDP port ends at once if that is taken.
  for (int attempt = 0; attempt < 5; ++attempt) {
    port_.emplace();
    if (try_start()) return;
    if (process_->running()) break;
  }
  throw_no_answer();
}

void ServerProcess::restart() {
  if (!try_start()) throw_no_answer();
}

bool ServerProcess::try_start() {
  Command command = kind_.arguments(address().port());
  command.insert(command.begin(), find_program(kind_.program).value());
  process_.emplace(std::move(command));
  return eventually([&] { return !process_->running() || kind_.answers(address()); }) && process_->running();
}

void ServerProcess::throw_no_answer() const {
  throw std::runtime_error(
      fmt::format("{} does not answer on {}. It wrote:\n{}", kind_.program, address(), process_->output()));
}

void need_program(std::string_view name) {
  if (find_program(name)) return;
  const std::string message = fmt::format("{} was not found; tools/test gets it", name);
  if (std::getenv("MT_REQUIRE_SERVERS") != nullptr) FAIL() << message;
  GTEST_SKIP() << message;
}

}  // namespace servers
