// The admin listener and the diagnostics in the log.

#include <nlohmann/json.hpp>

#include "admin_client.h"
#include "browser.h"
#include "server_process.h"

namespace servers {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

constexpr const char* admin_config = "workers = 2\nadmin = \"127.0.0.1:0\"\ntimeouts.request = \"100s\"\n";
constexpr std::string_view hostile_name = "<img src=x onerror=f()>\"\\\n";

/// Leaves a micro-thread with that name parked on the client's worker.
void park_one_named(const Deployment& server, Client& client, std::string_view name) {
  client.send(fmt::format("as {}", name));
  server.await_log("stalling");
}

class Admin : public InBothModes {};
RUN_IN_BOTH_MODES(Admin);

TEST_P(Admin, MetricsCoverEveryWorkerAndPassPromtool) {
  need_program("promtool");
  if (IsSkipped() || HasFailure()) return;
  mt::run([] {
    Deployment server(admin_config);
    server.start(PROBE_SERVER, flags());
    std::array clients{Client(server.address()), Client(server.address())};
    for (Client& client : clients) client.ask("hello");
    clients[0].ask(fmt::format("count {}", hostile_name));
    clients[0].ask(fmt::format("relay {}", server.address()));
    const std::string text = fetch(server, "/metrics").body;
    for (const char* line :
         {R"(mt_request_duration_seconds_count\{worker="0"\} [1-9])",
          R"(mt_request_duration_seconds_count\{worker="1"\} [1-9])",
          R"(mt_requests_shed_total\{worker="1"\} 0)",
          R"(mt_scheduler_run_queue_delay_seconds_count\{scheduler="worker 1")",
          R"(mt_backend_call_seconds_count\{backend="relay"[^}]*\} 1)",
          R"(mt_pool_idle\{scheduler="worker 0")", R"(mt_worker_mailbox_length\{worker="0"\} 0)",
          R"(probe_words_total\{word="<img src=x onerror=f\(\)>\\"\\\\\\n"[^}]*\} 1)"})
      EXPECT_THAT(text, ContainsRegex(line));
    server.folder.write("metrics", text);
    ChildProcess promtool({find_program("promtool").value(), "check", "metrics"}, [&] {
      return std::freopen((server.folder / "metrics").c_str(), "r", stdin) != nullptr;
    });
    EXPECT_EQ(promtool.wait(), 0);
    EXPECT_EQ(promtool.output(), "");
  });
}

TEST_P(Admin, TheTreeAndTheTraceCoverEveryWorker) {
  mt::run([] {
    Deployment server(admin_config);
    server.start(PROBE_SERVER, flags());
    Client client(server.address());
    park_one_named(server, client, hostile_name);
    const std::string text = fetch(server, "/threads?stacks=true").body;
    EXPECT_THAT(text, ContainsRegex("scheduler \"worker 0\".*scheduler \"worker 1\""));
    EXPECT_THAT(text, ContainsRegex("onerror[^\n]*: sleep, for [^\n]*deadline in [^\n]*stack [0-9]+ KiB\n"));

    const auto whole = nlohmann::json::parse(fetch(server, "/threads?format=json").body);
    EXPECT_EQ(whole.at("workers").size(), 2);
    std::vector<std::string> names;
    for (const auto& scheduler : whole.at("schedulers")) {
      for (const auto& node : scheduler.at("nodes")) names.push_back(node.at("name"));
    }
    EXPECT_THAT(names, testing::Contains(hostile_name));

    names.clear();
    for (const auto& event : nlohmann::json::parse(fetch(server, "/trace?for=10ms").body)) {
      if (event.at("name") == "thread_name") names.push_back(event.at("args").at("name"));
    }
    EXPECT_THAT(names, testing::IsSupersetOf({"worker 0", "worker 1"}));
  });
}

TEST_P(Admin, ItAnswersWhileEveryWorkerIsStuck) {
  mt::run([] {
    Deployment server(admin_config);
    server.start(PROBE_SERVER, flags({"--timeouts.hang", "never", "--diagnostics.stall", "200ms"}));
    EXPECT_TRUE(eventually([&] { return fetch(server, "/readyz").status == 200; }));
    std::array clients{Client(server.address()), Client(server.address())};
    ASSERT_NE(clients[0].ask("index"), clients[1].ask("index"));
    clients[0].send("hang");
    clients[1].send("spin");
    server.await_log("which is blocked in");
    server.await_log("which is spinning; in ");
    const std::string text = fetch(server, "/threads").body;
    EXPECT_THAT(text, ContainsRegex("stuck: it is held by [^\n]*blocked in"));
    EXPECT_THAT(text, ContainsRegex("stuck: it is held by [^\n]*spinning\n.*spin_for_ever"));
    EXPECT_THAT(fetch(server, "/metrics").body,
                ContainsRegex(R"(mt_scheduler_stuck\{scheduler="worker 1"[^}]*\} 1)"));
    EXPECT_TRUE(eventually([&] { return fetch(server, "/readyz").status == 503; }));
    EXPECT_EQ(fetch(server, "/healthz").body, "worker 0: stalled\nworker 1: stalled\n");
  });
}

TEST_P(Admin, ItKeepsItsAddressOverAnUpgrade) {
  mt::run([] {
    Deployment server(admin_config);
    server.start(PROBE_SERVER, flags());
    const mt::Endpoint before = admin_of(server);
    server.upgrade();
    EXPECT_EQ(admin_of(server), before);
    EXPECT_THAT(fetch(server, "/threads").body,
                ContainsRegex("\"worker 1\" \\(thread [0-9]+\\): [0-9]+ micro"));
    server.signal(SIGTERM);
    EXPECT_EQ(server.exit_code(), 0);
  });
}

TEST(AdminListener, AFrozenWorkerIsNamedAndItsReplacementIsAsked) {
  mt::run([] {
    Deployment server(admin_config);
    server.start(PROBE_SERVER, {"--mode", "processes", "--timeouts.hang", "never"});
    const pid_t worker = Client(server.address()).ask_number("ask 1 pid");
    freeze(worker);
    EXPECT_THAT(fetch(server, "/threads").body, ContainsRegex("\"worker 1\"[^\n]*stuck: it does not answer"));
    EXPECT_THAT(fetch(server, "/metrics").body, HasSubstr("mt_worker_answered{worker=\"1\"} 0"));
    ::kill(worker, SIGKILL);
    EXPECT_TRUE(eventually([&] {
      return testing::Value(fetch(server, "/threads").body,
                            ContainsRegex("\"worker 1\"[^\n]*[0-9] micro-threads"));
    }));
  });
}

TEST(AdminListener, HealthFailsOnceEveryWorkerHangs) {
  mt::run([] {
    Deployment server(admin_config);
    server.start(PROBE_SERVER, {"--workers", "1", "--timeouts.hang", "2s"});
    EXPECT_EQ(fetch(server, "/healthz").status, 200);
    Client client(server.address());
    client.send("hang");
    EXPECT_TRUE(eventually([&] { return fetch(server, "/healthz").status == 503; }));
  });
}

TEST(AdminListener, BadRequestsGetTheCauseAndASilentClientHoldsUpNoOther) {
  mt::run([] {
    Deployment server(admin_config);
    server.start(PROBE_SERVER);
    const Client silent(admin_of(server));
    for (const auto& [target, cause] : {std::pair("/trace?for=1h", "at most 10s"),
                                        {"/trace?for=soon", "for "},
                                        {"/threads?format=xml", "json"},
                                        {"/threads?stacks=7", "stacks "}}) {
      const Page page = fetch(server, target);
      EXPECT_EQ(page.status, 400) << target;
      EXPECT_THAT(page.body, HasSubstr(cause));
    }
    EXPECT_EQ(fetch(server, "/nothing").status, 404);
    EXPECT_EQ(fetch(server, "/metrics", "POST").status, 405);
  });
}

TEST(AdminListener, ItIsOffByDefault) {
  mt::run([] {
    Deployment server;
    server.start(PROBE_SERVER);
    EXPECT_EQ(server.times_logged("admin"), 0);
  });
}

TEST(AdminListener, ItsPageShowsWorkersAndNamesAsTextInABrowser) {
  need_program("chromium");
  if (IsSkipped() || HasFailure()) return;
  mt::run([] {
    Deployment server(admin_config);
    server.start(PROBE_SERVER);
    Client client(server.address());
    client.ask(fmt::format("relay {}", server.address()));
    park_one_named(server, client, hostile_name);
    const std::string page =
        browse(server.folder, fmt::format("http://{}/", admin_of(server)), {"--virtual-time-budget=3000"});
    EXPECT_THAT(page, ContainsRegex("<td>worker 1</td><td[^>]*>[a-z]+</td><td><meter"));
    EXPECT_THAT(page,
                ContainsRegex("&lt;img src=x onerror=f\\(\\)&gt;[^<]*<small> #[0-9]+</small></td><td>sleep"));
    EXPECT_THAT(page, testing::Not(HasSubstr("<img")));
    const std::string cell = "<td class=\"number\">";
    const auto traffic_row = [&](const char* name, int calls) {
      return fmt::format("<td>{1}</td>({0}[0-9.]+</td>){{2}}({0}≤ [0-9.]+ m?s</td>){{2}}{0}{2}</td>{0}0</td>",
                         cell, name, calls);
    };
    EXPECT_THAT(page, ContainsRegex(traffic_row("main", 2)));
    EXPECT_THAT(page, ContainsRegex(traffic_row("relay", 1)));
    EXPECT_THAT(page, testing::Not(ContainsRegex("heartbeat|>micro-thread<small>")));
  });
}

TEST(SlowRequests, ASampledOneIsLoggedWithItsSplitAndAReloadSetsTheShare) {
  mt::run([] {
    Deployment server("workers = 1\n[diagnostics]\nslow = \"20ms\"\nsample = 0\n");
    server.start(PROBE_SERVER);
    Client client(server.address());
    client.ask("branch");
    server.folder.write("server.toml", "workers = 1\n[diagnostics]\nslow = \"20ms\"\nsample = 1\n");
    server.signal(SIGHUP);
    server.await_log("the greeting is now");
    EXPECT_EQ(server.times_logged("a slow request"), 0);
    client.ask("branch");
    server.await_log("a slow request");
    EXPECT_THAT(server.log(),
                ContainsRegex("request=[0-9]+ \"a slow request from 127.0.0.1:[0-9]+ took [^\n]* running, "
                              "[^\n]*last branch: task 1, after [0-9.]+ m?s in sleep"));
  });
}

}  // namespace
}  // namespace servers
