#include <grp.h>
#include <libpq-fe.h>
#include <sys/prctl.h>

#include "overlap.h"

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

class Postgres {
 public:
  Postgres() {
    const fs::path programs = reachable_programs();
    if (::geteuid() == 0) {
      EXPECT_EQ(::chown((folder_ / ".").c_str(), nobody, nobody), 0);
    }
    ChildProcess initdb({programs / "initdb", "--no-sync", "--no-locale", "--auth=trust", "--username=test",
                         folder_ / "data"},
                        drop_root);
    if (initdb.wait() != 0) throw std::runtime_error(initdb.output());
    process_.emplace(Command{programs / "postgres", "-D", folder_ / "data", "-h", "127.0.0.1", "-p",
                             std::to_string(port_.address().port()), "-k", "", "-F", "-c", "jit=off"},
                     drop_root);
    if (!eventually([&] { return PQping(address().c_str()) == PQPING_OK; }))
      throw std::runtime_error(process_->output());
  }
  ~Postgres() {
    ::kill(process_->pid(), SIGQUIT);  // Unlike SIGKILL, it takes its children and its shared memory along.
    process_->wait();
  }

  [[nodiscard]] std::string address() const {
    return fmt::format("host=127.0.0.1 port={} user=test dbname=postgres sslmode=disable gssencmode=disable",
                       port_.address().port());
  }

 private:
  /// An unpacked copy may lie in a folder that only root can enter, so it is copied.
  fs::path reachable_programs() const {
    const fs::path programs = fs::path(find_program("initdb").value()).parent_path();
    const fs::path usr = programs / "../../../..";
    if (!programs.string().ends_with("build/servers/usr/lib/postgresql/15/bin")) return programs;
    for (const char* part : {"lib/postgresql/15/bin", "lib/postgresql/15/lib", "share/postgresql/15"}) {
      fs::create_directories(folder_ / part);
      const bool is_data = std::string_view(part).starts_with("share");
      fs::copy(usr / part, folder_ / part, is_data ? fs::copy_options::recursive : fs::copy_options::none);
    }
    return folder_ / "lib/postgresql/15/bin";
  }

  Folder folder_;
  ReservedPort port_;
  std::optional<ChildProcess> process_;
};

using Session = std::unique_ptr<PGconn, void (*)(PGconn*)>;

/// The first value, or the failure.
std::string query(const Session& session, const std::string& text) {
  const std::unique_ptr<PGresult, void (*)(PGresult*)> result(PQexec(session.get(), text.c_str()), PQclear);
  if (PQresultStatus(result.get()) != PGRES_TUPLES_OK) return PQerrorMessage(session.get());
  return PQgetvalue(result.get(), 0, 0);
}

class Libpq : public testing::Test {
 protected:
  void SetUp() override { need_program("initdb"); }
};

TEST_F(Libpq, FiftyQueriesOverlapAndADeadlineCutsOneShort) {
  mt::run([] {
    const Postgres server;
    std::vector<Session> sessions;
    const auto connect = [&](std::size_t) {
      sessions.emplace_back(PQconnectdb(server.address().c_str()), PQfinish);
    };
    most_at_once(50, connect);
    const auto sleep = [&](std::size_t index) {
      EXPECT_EQ(query(sessions[index], fmt::format("SELECT {}, pg_sleep(0.2)", index)),
                std::to_string(index));
    };
    EXPECT_EQ(most_at_once(50, sleep), 50);
    EXPECT_THAT(cut_short([&] { return query(sessions[0], "SELECT pg_sleep(1000)"); }),
                testing::HasSubstr("timed out"));
  });
}

}  // namespace
}  // namespace servers
