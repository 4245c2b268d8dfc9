// A client's options, interceptors, life and diagnostics.

#include <sys/wait.h>
#include <unistd.h>

#include "peer.h"

namespace {

using Next = mt::FunctionRef<mt::Result<void>()>;

std::string flaw_in(grpc::ClientOptions options) try {
  if (options.backend.addresses.empty()) options.backend.addresses = {"127.0.0.1:1"};
  const grpc::Channel unused(std::move(options));
  return "none";
} catch (const mt::BadResult& flaw) {
  return flaw.what();
}

}  // namespace

TEST(Options, ABadOneIsNamed) {
  EXPECT_EQ(flaw_in({}), "none");
  EXPECT_THAT(flaw_in({.timeout = -1s}), HasSubstr("timeout"));
  EXPECT_THAT(flaw_in({.keepalive = -1s}), HasSubstr("keepalive"));
  EXPECT_THAT(flaw_in({.authority = "a b"}), HasSubstr("authority"));
  EXPECT_THAT(flaw_in({.interceptors = {nullptr}}), HasSubstr("interceptor"));
  EXPECT_THAT(flaw_in({.backend = {.connections = 0}}), HasSubstr("connections"));
  EXPECT_THAT(flaw_in({.metadata = {{"token", "secret\n"}}}),
              testing::AllOf(HasSubstr("token"), Not(HasSubstr("secret"))));
}

MT_TEST(Configure, KeepsConnectionsAndLeavesCallsUnderWayAlone) {
  const Peer peer([](PeerCall& call) {
    if (mt::sleep(1s)) call.answer(call.header("x-version"));
  });
  ProbeClient client = peer.client({.backend = {.max_in_flight = 1}, .metadata = {{"x-version", "1"}}});
  mt::TaskGroup<> calls;
  for (int left = 2; left != 0; --left) calls.spawn([&] { EXPECT_EQ(summary(client.Unary({})), "1"); });
  settle();
  EXPECT_FALSE(client.configure({.metadata = {{"x-version", "3"}}}));
  const ProbeClient copy = client;
  EXPECT_OK(client.configure({.backend = {.addresses = {peer.address()}}, .metadata = {{"x-version", "2"}}}));
  const Stopwatch watch;
  EXPECT_EQ(summary(copy.Unary({})), "2");
  EXPECT_OK(calls.wait_all());
  EXPECT_EQ(watch.elapsed(), 1s);
  EXPECT_EQ(peer.connections.size(), 1);
}

MT_TEST(Configure, LetsAReplicaThatHasGoneFinishItsStreams) {
  const Peer old;
  const Peer next;
  ProbeClient client = old.client();
  auto upload = client.Upload().value();
  EXPECT_OK(client.configure({.backend = {.addresses = {next.address()}}}));
  EXPECT_OK(client.Unary({}));
  EXPECT_OK(upload.finish());
  mt::sleep(10ms).value();
  EXPECT_EQ(next.calls.size(), 1);
  EXPECT_FALSE(old.connections.at(0).is_open);
}

MT_TEST(Configure, NeverSendsOneServersCredentialsToAnother) {
  const Peer old(Peer::at_first(1, [](PeerCall& call) {
    if (mt::sleep(1s)) call.status(Code::unavailable);
  }));
  const Peer next;
  ProbeClient client = old.client({.metadata = {{"authorization", "old"}}});
  auto retried = start([&] { EXPECT_OK(client.Safe({})); });
  settle();
  EXPECT_OK(client.configure(
      {.backend = {.addresses = {next.address()}}, .metadata = {{"authorization", "next"}}}));
  EXPECT_OK(client.Unary({}));
  retried.join();
  EXPECT_EQ(old.calls.size(), 2);
  ASSERT_EQ(next.calls.size(), 1);
  EXPECT_EQ(next.calls[0].header("authorization"), "next");
  EXPECT_EQ(client.stats().calls, 2);
}

MT_TEST(Configure, KeepsCredentialsFromAServerThatComesTwoReloadsLater) {
  const Peer old(Peer::at_first(1, [](PeerCall& call) {
    if (mt::sleep(1s)) call.status(Code::unavailable);
  }));
  const Peer next;
  const grpc::Metadata rotated{{"authorization", "next"}};
  ProbeClient client = old.client({.metadata = {{"authorization", "old"}}});
  auto retried = start([&] { EXPECT_OK(client.Safe({})); });
  settle();
  EXPECT_OK(client.configure({.backend = {.addresses = {old.address()}}, .metadata = rotated}));
  EXPECT_OK(client.configure({.backend = {.addresses = {next.address()}}, .metadata = rotated}));
  retried.join();
  EXPECT_EQ(old.calls.size(), 2);
  EXPECT_TRUE(next.calls.empty());
}

MT_TEST(Configure, CredentialsThatNoCallHoldsCostNoConnection) {
  const Peer peer;
  const grpc::Metadata rotated{{"authorization", "next"}};
  ProbeClient client = peer.client({.metadata = {{"authorization", "old"}}});
  EXPECT_OK(client.Unary({}));
  EXPECT_OK(client.configure({.backend = {.addresses = {peer.address()}}, .metadata = rotated}));
  EXPECT_OK(client.configure(
      {.backend = {.addresses = {peer.address(), abstract_address().to_string()}}, .metadata = rotated}));
  EXPECT_OK(client.Unary({}));
  EXPECT_EQ(peer.connections.size(), 1);
}

MT_TEST(Interceptors, RunInOrderAroundAllTheTriesAndMayChangeTheCall) {
  const Peer peer(Peer::at_first(1, [](PeerCall& call) { call.status(Code::unavailable); }));
  std::vector<std::string> log;
  const auto outer = [&](grpc::ClientCall& call, Next next) {
    log.emplace_back(call.method);
    call.options.metadata.emplace_back("token", "t");
    call.deadline = 3s;
    const mt::Result<void> done = next();
    log.push_back(call.response != nullptr ? static_cast<Note*>(call.response)->text() : "no response");
    return done;
  };
  const auto inner = [&](grpc::ClientCall& call, Next next) {
    log.emplace_back(call.options.metadata.get("token").value_or("no token"));
    const Note other = note("changed");
    if (call.request != nullptr) call.request = &other;
    return next();
  };
  const ProbeClient client = peer.client({.interceptors = {outer, inner}});
  EXPECT_EQ(summary(client.Safe(note("asked"))), "changed");
  EXPECT_OK(client.Upload().value().finish());
  EXPECT_THAT(log,
              ElementsAre("/probe.Probe/Safe", "t", "changed", "/probe.Probe/Upload", "t", "no response"));
  for (const PeerCall& call : peer.calls)
    EXPECT_EQ(call.header("token") + call.header("grpc-timeout"), "t3000000u");
}

MT_TEST(Interceptors, MayRefuseOrRepeatACallButNotInventASuccess, .runs = 2) {
  const Peer peer(Peer::at_first(1, [](PeerCall& call) { call.status(Code::unauthenticated); }));
  const auto with = [&](const grpc::Interceptor& one) { return peer.client({.interceptors = {one}}); };
  const ProbeClient refusing = with([](grpc::ClientCall&, Next) { return grpc::error(Code::aborted); });
  EXPECT_FAILS(refusing.Unary({}), Code::aborted);
  EXPECT_FAILS(refusing.Chat(), Code::aborted);
  const ProbeClient inventing = with([](grpc::ClientCall&, Next) { return mt::Result<void>(); });
  EXPECT_FAILS(inventing.Unary({}), Code::internal);
  EXPECT_FAILS(inventing.Chat(), Code::internal);
  EXPECT_TRUE(peer.calls.empty());
  const ProbeClient repeating =
      with([](grpc::ClientCall&, Next next) { return next() ? mt::Result<void>() : next(); });
  EXPECT_EQ(summary(repeating.Unary(note("again"))), "again");
}

MT_TEST(Life, CallsAndStreamsOutliveTheirClientAndThenItsConnectionCloses) {
  const Peer peer([](PeerCall& call) {
    if (mt::sleep(1s)) Peer::echo(call);
  });
  std::optional<ProbeClient> client = peer.client();
  auto caller = start([&] { EXPECT_EQ(summary(client->Unary(note("call"))), "call"); });
  std::optional upload = client->Upload().value();
  settle();
  client.reset();
  caller.join();
  EXPECT_OK(upload->write(note("stream")));
  EXPECT_EQ(summary(upload->finish()), "stream");
  upload.reset();
  settle();
  EXPECT_FALSE(peer.connections.at(0).is_open);
}

TEST(Life, AClientAndAStreamMayBeMadeBeforeAndDestroyedAfterTheirScheduler) {
  const mt::Endpoint address = abstract_address();
  const ProbeClient client(address.to_string());
  EXPECT_FAILS(client.Unary({}), Errc::no_scheduler);
  std::optional<grpc::ClientReaderWriter<Note, Note>> chat;
  mt::run([&] {
    const Peer peer(Peer::ignore, {.address = address});
    chat = client.Chat(1h).value();
  });
  EXPECT_FAILS(chat->read(), Errc::no_scheduler);
  EXPECT_FAILS(chat->status(), Code::unavailable);
}

REAL_TEST(Life, AForkedChildMayDestroyAnOpenStreamOfItsParents) {
  const Peer peer;
  std::optional upload = peer.client().Upload(1h).value();
  const pid_t child = fork();
  if (child == 0) {
    mt::run([&] {
      upload.reset();
      mt::yield();
    });
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_OK(upload->finish());
}

REAL_TEST(Life, AnotherSchedulerOrThreadGetsAnError) {
  const Peer peer;
  ProbeClient client = peer.client();
  auto upload = client.Upload().value();
  const auto use = [&](Errc expected) {
    EXPECT_FAILS(client.Unary({}), expected);
    EXPECT_FAILS(client.Chat(), expected);
    EXPECT_FAILS(upload.write({}), expected);
    EXPECT_FAILS(upload.wait_for_headers(), expected);
    EXPECT_FAILS(upload.finish(), expected);
    EXPECT_FAILS(client.configure({.backend = {.addresses = {"127.0.0.1:1"}}}), Errc::wrong_scheduler);
  };
  std::thread([&] {
    use(Errc::no_scheduler);
    mt::run([&] { use(Errc::wrong_scheduler); });
  }).join();
  EXPECT_OK(upload.write(note("unharmed")));
  EXPECT_EQ(summary(upload.finish()), "unharmed");
}

REAL_TEST(Diagnostics, TheTreeShowsTheMethodAndTheReplica) {
  const Peer peer(Peer::ignore);
  const ProbeClient client = peer.client();
  const auto caller = start([&] { (void)client.Unary({}); }, {.name = "caller"});
  const auto reader = start([&] { (void)client.Chat().value().read(); }, {.name = "reader"});
  ASSERT_TRUE(eventually([&] { return peer.calls.size() == 2; }));
  const std::string tree = mt::to_text(mt::inspect().value());
  EXPECT_THAT(tree, HasSubstr("call /probe.Probe/Unary at " + peer.address()));
  EXPECT_THAT(tree, HasSubstr("read a message /probe.Probe/Chat at " + peer.address()));
}

VIRTUAL_TEST(Diagnostics, WaitsCountAsBackendTime) {
  const Peer peer([](PeerCall& call) {
    if (mt::sleep(1s)) Peer::echo(call);
  });
  const ProbeClient client = peer.client();
  const mt::TimeSplit split;
  EXPECT_OK(client.Unary({}));
  EXPECT_OK(client.Upload().value().finish());
  EXPECT_EQ(split.report().backend, 2s);
  EXPECT_THAT(split.report().longest_wait, HasSubstr("/probe.Probe/U"));
}

REAL_TEST(Diagnostics, MetricsCountCallsByBackendMethodAndCode) {
  const Peer peer(Peer::at_first(1, [](PeerCall& call) { call.status(Code::not_found); }));
  const ProbeClient client = peer.client({.backend = {.name = "notes"}});
  for (int left = 3; left != 0; --left) (void)client.Unary({});
  EXPECT_OK(client.Upload().value().finish());
  client.Chat().value().cancel();
  std::vector<std::string> series;
  for (mt::Metric& metric : mt::read_metrics().value()) {
    if (metric.name != "mt_backend_grpc_calls_total") continue;
    mt::Labels& labels = metric.labels;
    series.push_back(
        fmt::format("{} {} {} {:.0f}", labels["backend"], labels["method"], labels["code"], metric.value));
  }
  EXPECT_THAT(series, ElementsAre("notes /probe.Probe/Chat CANCELLED 1", "notes /probe.Probe/Unary OK 2",
                                  "notes /probe.Probe/Unary NOT_FOUND 1", "notes /probe.Probe/Upload OK 1"));
}
