// Keys from the environment, and secrets.

#include "support.h"

namespace servers {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// The exit code, and then all that `--check-config` prints.
std::string checked(const Folder& folder, Variables variables, Command flags = {}) {
  folder.write("has-secrets");
  flags.insert(flags.begin(), {PROBE_SERVER, "--check-config"});
  ChildProcess check(std::move(flags),
                     [&] { return ::chdir((folder / ".").c_str()) == 0 && with(variables)(); });
  const int code = check.wait();
  return fmt::format("{} {}", code, check.output());
}

TEST(Environment, AVariableWinsOverTheFileAndAFlagOverBoth) {
  const Folder folder;
  folder.write("a.toml", "workers = 3\nlimits.frame = 1\nlog.level = \"error\"\n");
  EXPECT_THAT(checked(folder,
                      {{"MT_CONFIG", "a.toml"},
                       {"MT_WORKERS", ""},
                       {"MT_LIMITS_FRAME", " 1KiB "},
                       {"MT_LOG_LEVEL", "nonsense"},
                       {"MT_PID_FILE", "a.pid"},
                       {"MT_APP_GREETING", " a, b "},
                       {"MT_PIN", "True"}},
                      {"--log.level=debug"}),
              AllOf(StartsWith("0 workers = 3\n"), HasSubstr("limits.frame = \"1KiB\""),
                    HasSubstr("log.level = \"debug\""), HasSubstr("pid_file = \"a.pid\""),
                    HasSubstr("app.greeting = \" a, b \""), HasSubstr("pin = true")));
}

TEST(Environment, EveryKeyHasAVariableThatTakesWhatIsPrinted) {
  const Folder folder;
  const std::string defaults = checked(folder, {});
  Variables all;
  std::istringstream lines(defaults.substr(2));
  for (std::string line; std::getline(lines, line);) {
    std::string name = "MT_" + line.substr(0, line.find(' '));
    for (char& letter : name) letter = letter == '.' ? '_' : static_cast<char>(std::toupper(letter));
    const std::string value = line.substr(line.find('=') + 2);
    all[name] = value.starts_with('"') ? value.substr(1, value.size() - 2) : value;
    EXPECT_THAT(checked(folder, {{name + "_FILE", "missing"}}),
                StartsWith(fmt::format("2 probe_server: {}_FILE: missing: ", name)));
  }
  EXPECT_GT(all.size(), 40U);
  EXPECT_EQ(checked(folder, all), defaults);
}

TEST(Environment, AListHasCommasOrIsToml) {
  const Folder folder;
  for (const char* list : {"[::1]:80, 81,", R"([ "[::1]:80", '81' ])"})
    EXPECT_THAT(checked(folder, {{"MT_LISTEN", list}}),
                HasSubstr(R"(listen = ["[::1]:80", "127.0.0.1:81"])"));
}

TEST(Environment, MistakesAreNamed) {
  const Folder folder;
  EXPECT_THAT(checked(folder, {{"MT_WORKERS", "many"}}),
              StartsWith("2 probe_server: MT_WORKERS must be a whole number"));
  EXPECT_THAT(checked(folder, {{"MT_WORKRES", "2"}}),
              AllOf(StartsWith("0 "), HasSubstr("the nearest is MT_WORKERS")));
  EXPECT_THAT(checked(folder, {{"MT_GREETING", "hi"}}), HasSubstr("the nearest is MT_APP_GREETING"));
  EXPECT_THAT(checked(folder, {{"MT_IO_URING", "0"}}), StartsWith("0 workers"));
  EXPECT_THAT(checked(folder, {{"MT_APP_SEAL", "a"}, {"MT_APP_SEAL_FILE", "b"}}),
              HasSubstr("both MT_APP_SEAL and MT_APP_SEAL_FILE"));
}

TEST(Environment, AFileMayQuoteItsNumbersAndCapitaliseItsChoices) {
  const Folder folder;
  folder.write("clean.toml", "workers = 2\npin = true\nlog.format = \"json\"\ndiagnostics.sample = 0.5\n");
  folder.write("typed.toml",
               "workers = \"2\"\npin = \"true\"\nlog.format = \"JSON\"\ndiagnostics.sample = \"0.5\"\n");
  EXPECT_THAT(checked(folder, {}, {"--config=typed.toml"}),
              AllOf(StartsWith("0 "), checked(folder, {}, {"--config=clean.toml"})));
}

TEST(Secrets, NoneIsPrinted) {
  const Folder folder;
  folder.write("secret", "hunter2\n");
  for (const Variables& variables :
       std::vector<Variables>{{{"MT_APP_SEAL", "hunter2"}},
                              {{"MT_APP_DB_PASSWORD", "hunter2"}},
                              {{"MT_APP_UPSTREAM", "amqp://me:hunter2@host/queue"}},
                              {{"MT_APP_UPSTREAM", "host=db password=hunter2"}},
                              {{"MT_APP_UPSTREAM", "https://host/?token=hunter2"}},
                              {{"MT_APP_UPSTREAM", "https://hunter2@host/1"}},
                              {{"MT_APP_UPSTREAM", "me:hunter2@tcp(db)/x"}},
                              {{"MT_APP_UPSTREAM", "Server=x;Pwd=hunter2"}},
                              {{"MT_APP_UPSTREAM", "https://host/?api_key=hunter2"}},
                              {{"MT_APP_GREETING_FILE", "secret"}},
                              {{"MT_APP_PIN_CODE_FILE", "secret"}}})
    EXPECT_THAT(checked(folder, variables), AllOf(HasSubstr("***"), Not(HasSubstr("hunter2"))))
        << variables.begin()->first;
  EXPECT_THAT(checked(folder, {}, {"--db-pasword=hunter2"}),
              AllOf(HasSubstr("--db-password"), Not(HasSubstr("hunter2"))));
  for (const char* harmless : {"https://host:1/a?b=c", "ada@example.org", "unix:@name"})
    EXPECT_THAT(checked(folder, {{"MT_APP_UPSTREAM", harmless}}), HasSubstr(harmless));
}

class SecretFile : public InBothModes {};
RUN_IN_BOTH_MODES(SecretFile);

TEST_P(SecretFile, ItIsReadAsEditorsSaveItAndAgainAtAReload) {
  mt::run([] {
    Deployment server(one_worker);
    server.folder.write("secret", "\xef\xbb\xbf first \r\n");
    server.start(PROBE_SERVER, flags(), with({{"MT_APP_GREETING_FILE", "secret"}}));
    Client client(server.address());
    EXPECT_EQ(client.ask("greeting"), " first ");
    server.folder.write("secret", "second");
    server.signal(SIGHUP);
    server.await_log("the greeting is now second");
    server.folder.remove("secret");
    server.signal(SIGHUP);
    server.await_log("the reload failed");
    EXPECT_EQ(client.ask("greeting"), "second");
  });
}

}  // namespace
}  // namespace servers
