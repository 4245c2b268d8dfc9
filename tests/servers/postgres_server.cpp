#include "postgres_server.h"

#include <grp.h>
#include <sys/prctl.h>

#include <algorithm>

#include "eventually.h"

namespace servers {
namespace {

namespace fs = std::filesystem;

constexpr uid_t nobody = 65534;

/// PostgreSQL refuses to run as root.
bool drop_root() {
  if (::geteuid() == 0 && (::setgroups(0, nullptr) != 0 || ::setgid(nobody) != 0 || ::setuid(nobody) != 0))
    return false;
  return ::prctl(PR_SET_PDEATHSIG, SIGQUIT) == 0 && ::chdir("/") == 0;
}

void give_to_postgres(const fs::path& folder) {
  const auto give = [](const fs::path& path) {
    if (::geteuid() == 0 && ::chown(path.c_str(), nobody, nobody) != 0)
      throw std::system_error(errno, std::system_category(), path);
  };
  give(folder);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) give(entry);
}

fs::path installed_programs() { return fs::canonical(find_program("initdb").value()).parent_path(); }

/// An unpacked copy may lie in a folder that only root can enter, so it is copied.
fs::path reachable_programs(const Folder& folder) {
  fs::path programs = installed_programs();
  const std::string version = "postgresql/" + programs.parent_path().filename().string();
  if (!programs.string().ends_with("servers/usr/lib/" + version + "/bin")) return programs;
  for (const std::string& part : {"lib/" + version + "/bin", "lib/" + version + "/lib", "share/" + version}) {
    fs::create_directories(folder / part);
    const bool is_data = part.starts_with("share");
    fs::copy(programs / "../../../.." / part, folder / part,
             is_data ? fs::copy_options::recursive : fs::copy_options::none);
  }
  return folder / ("lib/" + version + "/bin");
}

/// What initdb makes, which takes seconds. So it is kept in the build folder, for this build of PostgreSQL.
fs::path fresh_data(const fs::path& programs) {
  fs::path kept =
      fmt::format("{}/postgres-{}", SERVER_CACHE_DIR, fs::file_size(installed_programs() / "postgres"));
  if (fs::exists(kept)) return kept;
  const Folder scratch;
  give_to_postgres(scratch / ".");
  ChildProcess initdb({programs / "initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "--wal-segsize=1",
                       "--auth=trust", "--username=test", scratch / "data"},
                      drop_root);
  if (initdb.wait() != 0) throw std::runtime_error(initdb.output());

  // The two template databases are two thirds of the files. `postgres` was made last.
  std::vector<fs::path> databases(fs::directory_iterator(scratch / "data/base"), {});
  std::ranges::sort(databases, {}, [](const fs::path& path) { return std::stoul(path.filename()); });
  databases.pop_back();
  for (const fs::path& database : databases) fs::remove_all(database);

  const fs::path draft = fmt::format("{}.{}", kept.string(), ::getpid());
  fs::copy(scratch / "data", draft, fs::copy_options::recursive);
  std::error_code another_test_was_first;
  fs::rename(draft, kept, another_test_was_first);
  fs::remove_all(draft);
  return kept;
}

}  // namespace

PostgresServer::PostgresServer(const Options& options) {
  const fs::path programs = reachable_programs(folder_);
  give_to_postgres(folder_ / ".");  // For initdb.
  fs::copy(fresh_data(programs), folder_ / "data", fs::copy_options::recursive);
  for (const auto& [name, text] : options.files) {
    folder_.write("data/" + name, text);
    fs::permissions(folder_ / ("data/" + name), fs::perms::owner_read | fs::perms::owner_write);
  }
  std::vector<std::string> settings{"fsync=off",          "jit=off",
                                    "autovacuum=off",     "shared_buffers=16MB",
                                    "wal_keep_size=64MB", "wal_retrieve_retry_interval=50ms"};
  if (options.primary != nullptr) {  // Both begin as copies of one cluster, so it needs no base backup.
    folder_.write("data/standby.signal");
    settings.push_back("primary_conninfo=" + options.primary->address());
  }
  settings.insert(settings.end(), options.settings.begin(), options.settings.end());
  give_to_postgres(folder_ / ".");

  command_ = {programs / "postgres",
              "-D",
              folder_ / "data",
              "-h",
              "127.0.0.1",
              "-k",
              socket_folder(),
              "-p",
              std::to_string(endpoint().port())};
  for (const std::string& setting : settings) command_.insert(command_.end(), {"-c", setting});
  start();
}

std::string PostgresServer::address() const {
  return fmt::format("host=127.0.0.1 port={} user=test dbname=postgres sslmode=disable gssencmode=disable",
                     endpoint().port());
}

void PostgresServer::start() {
  process_.emplace(command_, drop_root);
  const auto is_ready = [&] { return output().find("system is ready to accept") != std::string::npos; };
  if (!eventually([&] { return !process_->running() || is_ready(); }) || !process_->running())
    throw std::runtime_error("PostgreSQL did not start. It wrote:\n" + output());
}

void PostgresServer::end(int signal) {
  if (!process_->running()) return;
  ::kill(process_->pid(), signal);
  resume();
  // Other micro-threads go on meanwhile, unless this one is cancelled.
  std::ignore = eventually([&] { return !process_->running(); });
  process_->wait();
}

// Each child leads a session of its own, so there is no group to signal.
void PostgresServer::signal_all(int signal) const {
  const pid_t postmaster = process_->pid();
  ::kill(postmaster, signal);
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc", ignored)) {
    const std::string status = read_file(entry.path() / "status");
    if (status.find(fmt::format("\nPPid:\t{}\n", postmaster)) != std::string::npos)
      ::kill(std::stoi(entry.path().filename()), signal);
  }
}

}  // namespace servers
