#include "harness.h"

namespace {

/// The folder of a config file, which must outlive the App that reads it.
struct ConfigFile : Folder {
  explicit ConfigFile(std::string_view text) { set(text); }

  void set(std::string_view text) const { write("app.toml", text); }
  [[nodiscard]] Flags flags(Flags more = {}) const {
    more.insert(more.end(), {"--config", path("app.toml")});
    return more;
  }
};

std::string start_error(Flags flags) {
  TestApp app(std::move(flags));
  (void)app.setting<std::string>("greeting", "hello");
  return thrown_by([&] { app.launch(echo_request); });
}

}  // namespace

TEST(Config, AFlagWinsOverTheFileAndTheFileOverTheDefault) {
  const ConfigFile file("workers = 2\n[app]\nby_flag = 'file'\nby_file = 'file'\n");
  TestApp app(file.flags({"--by-flag", "first", "--by-flag=flag"}));
  const auto by_flag = app.setting<std::string>("by_flag", "default");
  const auto by_file = app.setting<std::string>("by_file", "default");
  const auto by_call = app.setting<std::string>("by_call", "default");
  app.set_default("app.by_call", "call");
  EXPECT_THAT(thrown_by([&] { (void)by_flag.get(); }), HasSubstr("app.by_flag has no value until"));
  app.launch(echo_request);
  EXPECT_THAT((std::array{by_flag.get(), by_file.get(), by_call.get()}), ElementsAre("flag", "file", "call"));
  EXPECT_EQ(app.stats().size(), 2);
}

TEST(Config, OwnSettingsOfEachTypeComeFromTheFileOrFromFlags) {
  const ConfigFile file(
      "[app]\non = true\ncount = -3\nratio = 0.5\nname = 'é'\nwait = '1.5s'\npeer = 'localhost:81'\n"
      "tags = ['a,b', '[c]']\npeers = [82, '[::1]:83']\n");
  const Flags flags{"--on", "--count", "-3",     "--ratio",     "0.5",     "--name",
                    "é",    "--wait",  "1500ms", "--peer",      "81",      "--tags",
                    "a,b",  "--tags",  "[c]",    "--peers=:82", "--peers", "[::1]:83"};
  for (const Flags& given : {file.flags(), flags}) {
    TestApp app(given);
    const auto on = app.setting<bool>("on", false);
    const auto count = app.setting<std::int64_t>("count", 0);
    const auto ratio = app.setting<double>("ratio", 1);
    const auto name = app.setting<std::string>("name", "");
    const auto wait = app.setting<mt::Duration>("wait", 1s);
    const auto peer = app.setting<mt::Endpoint>("peer", {});
    const auto tags = app.setting<std::vector<std::string>>("tags", {"default"});
    const auto peers = app.setting<std::vector<mt::Endpoint>>("peers", {});
    app.launch(echo_request);
    EXPECT_TRUE(on.get());
    EXPECT_EQ(count.get(), -3);
    EXPECT_EQ(ratio.get(), 0.5);
    EXPECT_EQ(name.get(), "é");
    EXPECT_EQ(wait.get(), 1500ms);
    EXPECT_EQ(peer.get().to_string(), "127.0.0.1:81");
    EXPECT_THAT(tags.get(), ElementsAre("a,b", "[c]"));
    EXPECT_THAT(peers.get(), ElementsAre(mt::Endpoint::parse("127.0.0.1:82").value(),
                                         mt::Endpoint::parse("[::1]:83").value()));
  }
}

TEST(Config, AMistakeInTheFileIsNamedWithItsLine) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"\nworkes = 1", ":2: unknown key \"workes\"; the nearest is workers"},
      {"[limit]\n\nframe = 1", ":3: unknown key \"limit.frame\"; the nearest is limits.frame"},
      {"[limits]\nidle = '1s'", ":2: unknown key \"limits.idle\"; the nearest is timeouts.idle"},
      {"greeting = 'x'", ":1: unknown key \"greeting\"; the nearest is app.greeting"},
      {"zz = 1\naa = 1", ":1: unknown key \"zz\""},
      {"limits = 1", ":1: limits is a section"},
      {"workers = 'two'", ":1: workers must be a whole number"},
      {"workers = -1", ":1: workers must be a whole number"},
      {"mode = 'fibres'", ":1: mode must be one of"},
      {"listen = []", ":1: listen must not be empty"},
      {"listen = 70000", ":1: listen must be an address"},
      {"[timeouts]\r\nidle = 5\r\n", ":2: timeouts.idle must be a duration with its unit"},
      {"[timeouts]\nidle = '0s'", ":2: timeouts.idle must be a duration"},
      {"[limits]\nframe = '2GiB'", ":2: limits.frame must be a size"},
      {"[app]\ngreeting = 1", ":2: app.greeting must be text"},
      {"workers = 1\nworkers = 2", ":2: "},
      {"\n\nworkers = ", ":3: "}};
  for (const auto& [text, message] : cases) {
    const ConfigFile file(text);
    EXPECT_THAT(start_error(file.flags()), StartsWith(file.path("app.toml") + message));
  }
}

TEST(Config, AMistakeInTheFlagsIsNamed) {
  EXPECT_THAT(start_error({"--worker=2"}), EndsWith("the nearest is --workers"));
  EXPECT_THAT(start_error({"--confg", "app.toml"}), EndsWith("the nearest is --config"));
  EXPECT_THAT(start_error({"--workers", "many"}), StartsWith("--workers must be a whole number"));
  EXPECT_THAT(start_error({"--workers"}), HasSubstr("--workers"));
  EXPECT_THAT(start_error({"stray"}), HasSubstr("unexpected argument \"stray\""));
  EXPECT_THAT(start_error({"--mode", "processes"}), HasSubstr("App::run"));
}

TEST(Config, AFileThatCannotBeReadIsNamed) {
  const ConfigFile file("#" + std::string(std::size_t{1} << 20U, 'x'));
  EXPECT_THAT(start_error(file.flags()), EndsWith("app.toml: a config file may have at most 1 MiB"));
  EXPECT_THAT(start_error({"--config", file.path("none")}), EndsWith("none: No such file or directory"));
  EXPECT_THAT(start_error({"--config", file.path(".")}), EndsWith(": Is a directory"));
  EXPECT_THAT(start_error({"--log.file", file.path("none/log")}), StartsWith("log.file"));
}

TEST(Config, TakesCrlfAndAByteOrderMark) {
  const ConfigFile file("\xEF\xBB\xBFworkers = 2\r\n\r\n[app] # Ours.\r\nname = 'x'\r\n");
  TestApp app(file.flags());
  const auto name = app.setting<std::string>("name", "");
  app.launch(echo_request);
  EXPECT_EQ(name.get(), "x");
  EXPECT_EQ(app.stats().size(), 2);
}

REAL_TEST(Reload, ChangesSettingsAndLimitsAndTellsEachWorker) {
  const ConfigFile file("app.name = 'old'\napp.gone = true");
  std::atomic<int> told{0};
  TestApp app(file.flags({"--workers", "2"}));
  const auto name = app.setting<std::string>("name", "");
  const auto gone = app.setting<bool>("gone", false);
  app.on_reload([&told, name] { told += name.get() == "new" ? 1 : 100; });
  app.launch([name](mt::Request& /*request*/) { return name.get() + '\n'; });
  Client client(app);
  EXPECT_EQ(client.ask("name"), "old");
  file.set("app.name = 'new'\nlimits.frame = 8");
  app.reload();
  EXPECT_FALSE(gone.get());
  EXPECT_EQ(client.ask("name"), "new");
  ASSERT_TRUE(eventually([&] { return told == 2; }));
  EXPECT_EQ(Client(app).finish("short\nfar too long\n"), "new\n");
}

REAL_TEST(Reload, ABrokenFileChangesNothing) {
  const ConfigFile file("app.name = 'old'");
  TestApp app(file.flags());
  const auto name = app.setting<std::string>("name", "");
  app.on_reload([] { ADD_FAILURE() << "nothing was reloaded"; });
  app.launch([name](mt::Request& /*request*/) { return name.get() + '\n'; });
  file.set("app.name = 'new'\nwrong = 1");
  EXPECT_THAT(thrown_by([&] { app.reload(); }), HasSubstr("app.toml:2: unknown key"));
  file.set(fmt::format("app.name = 'new'\nlog.file = '{}'", file.path("none/log")));
  EXPECT_THAT(thrown_by([&] { app.reload(); }), HasSubstr("log.file"));
  EXPECT_EQ(Client(app).ask("name"), "old");
}

TEST(Config, AValueThatItsCheckFaultsIsRefusedAtAStartAndAtAReload) {
  const auto declare = [](mt::App& app) {
    return app.setting<std::int64_t>("batch", 1, "",
                                     [](std::int64_t size) { return size > 0 ? "" : "it must be positive"; });
  };
  TestApp refused({"--batch", "0"});
  (void)declare(refused);
  EXPECT_THAT(thrown_by([&] { refused.launch(echo_request); }),
              HasSubstr("cannot be 0: it must be positive"));

  const ConfigFile file("app.batch = 5");
  TestApp app(file.flags());
  const auto batch = declare(app);
  app.launch(echo_request);
  file.set("app.batch = -2");
  EXPECT_THAT(thrown_by([&] { app.reload(); }),
              HasSubstr("app.toml:1: app.batch cannot be -2: it must be positive"));
  EXPECT_EQ(batch.get(), 5);
}

REAL_TEST(Reload, HoldsBackWhatNeedsARestart) {
  const ConfigFile file("");
  TestApp app(file.flags());
  const auto name = app.setting<std::string>("name", "");
  app.launch(echo_request);
  file.set(fmt::format("workers = 3\nlisten = '{}'\napp.name = 'new'", abstract_address()));
  app.reload();
  EXPECT_EQ(name.get(), "new");
  EXPECT_EQ(app.stats().size(), 1);
  EXPECT_TRUE(app.logs("a reload cannot change workers, listen"));
  EXPECT_EQ(Client(app).ask("x"), "x");
}
