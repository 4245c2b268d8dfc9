#include <probe.mt.h>
#include <sync_frame/testing.h>

#include "load/mocks.h"
#include "load/program.h"

namespace {

using mt::grpc::Code;
using Answer = mt::Result<probe::Note>;

/// Gives each call of `Unary` to a script, with the number of calls that came before it.
class ProbeServer {
 public:
  using Script = std::function<Answer(const probe::Note& note, int index)>;

  static Answer echo(const probe::Note& note, int /*index*/) { return note; }

  explicit ProbeServer(Script script = echo, std::vector<std::string> flags = {})
      : script_(std::move(script)),
        server_([this](mt::App& app) { app.serve_grpc(Service(*this)); }, with_tcp(std::move(flags))) {}

  [[nodiscard]] mt::Endpoint address() const { return server_.address(); }
  void kill() { server_.kill(); }

  int calls = 0;

 private:
  struct Service : probe::ProbeService {
    explicit Service(ProbeServer& server) : owner(&server) {}
    Answer Unary(const probe::Note& note) const override { return owner->script_(note, owner->calls++); }

    ProbeServer* owner;
  };

  static std::vector<std::string> with_tcp(std::vector<std::string> flags) {
    flags.insert(flags.end(), {"--listen", "127.0.0.1:0"});
    return flags;
  }

  Script script_;
  mt::test::Server server_;
};

load::Plan grpc_plan(const mt::Endpoint& address, std::uint64_t calls) {
  load::Plan plan = plan_for(address, calls);
  plan.protocol = load::Protocol::grpc;
  plan.http.path = "/probe.Probe/Unary";
  return plan;
}

/// Such as "NOT_FOUND=1 OK=9".
std::string statuses(const load::Tally& tally) {
  std::string text;
  for (const auto& [name, calls] : tally.statuses)
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, calls);
  return text;
}

std::vector<std::string> grpc_flags(const ProbeServer& server, const std::string& path,
                                    std::vector<std::string> words) {
  words.insert(words.end(), {server.address().to_string(), "-p", "grpc", "--path", path, "-c", "1", "-n", "3",
                             "--timeout", "20s"});
  return words;
}

/// Speaks just enough HTTP/2 to reset the call that opens a connection, and then falls silent.
void answer_only_the_first_call(mt::Stream& stream) {
  using namespace std::string_view_literals;
  constexpr auto settings = "\0\0\0\4\0\0\0\0\0"sv;
  constexpr auto settings_ack = "\0\0\0\4\1\0\0\0\0"sv;
  constexpr auto headers_of_stream_1 = "\1\4\0\0\0\1"sv;
  constexpr auto reset_of_stream_1 = "\0\0\4\3\0\0\0\0\1\0\0\0\2"sv;
  ASSERT_OK(stream.write_all(settings));
  for (std::string input; input.find(headers_of_stream_1) == std::string::npos;) {
    std::array<char, 4096> space{};
    const std::size_t size = stream.read_some(space).value_or(0);
    ASSERT_NE(size, 0U);
    input.append(space.data(), size);
  }
  ASSERT_OK(stream.write_all(fmt::format("{}{}", settings_ack, reset_of_stream_1)));
  std::ignore = hang();
}

/// A file that a child process can read.
class InheritedFile {
 public:
  explicit InheritedFile(std::string_view bytes) {
    EXPECT_EQ(::write(fd_, bytes.data(), bytes.size()), std::ssize(bytes));
  }
  InheritedFile(const InheritedFile&) = delete;
  InheritedFile& operator=(const InheritedFile&) = delete;
  ~InheritedFile() { ::close(fd_); }

  [[nodiscard]] std::string path() const { return fmt::format("/proc/self/fd/{}", fd_); }

 private:
  int fd_ = ::memfd_create("request", 0);
};

}  // namespace

REAL_TEST(LoadGrpc, SendsTheRequestWithItsMetadataAndADeadline) {
  ProbeServer server([](const probe::Note& note, int) -> Answer {
    EXPECT_EQ(note.text(), "a needle");
    EXPECT_EQ(mt::grpc::this_call().metadata().get("tenant"), "acme: west");
    EXPECT_LE(mt::current_deadline().remaining(), 20s);
    return note;
  });
  probe::Note note;
  note.set_text("a needle");
  load::Plan plan = grpc_plan(server.address(), 5);
  plan.timeout = 10s;
  plan.grpc.request = note.SerializeAsString();
  plan.http.headers = {"Tenant: acme: west"};
  plan.http.body_contains = "needle";
  const load::Tally tally = run_plan(plan);
  EXPECT_EQ(counts(tally), "ok=5");
  EXPECT_EQ(tally.connects, 1U);
  EXPECT_EQ(server.calls, 5);

  plan.http.body_contains = "hay";
  EXPECT_EQ(counts(run_plan(plan)), "wrong=5");
}

REAL_TEST(LoadGrpc, CountsEachStatusOfAllThreadsAndRetriesNothing) {
  ProbeServer server([](const probe::Note& note, int index) -> Answer {
    constexpr std::array codes{Code::not_found, Code::unavailable, Code::resource_exhausted,
                               Code::deadline_exceeded};
    if (index < 8) return mt::grpc::error(codes.at(static_cast<std::size_t>(index / 2)), "as scripted");
    return note;
  });
  load::Plan plan = grpc_plan(server.address(), 10);
  plan.connections = plan.threads = 2;
  const load::Tally tally = run_plan(plan);
  EXPECT_EQ(counts(tally), "ok=2 timed_out=2 refused=4 wrong=2");
  EXPECT_EQ(statuses(tally), "DEADLINE_EXCEEDED=2 NOT_FOUND=2 OK=2 RESOURCE_EXHAUSTED=2 UNAVAILABLE=2");
  EXPECT_THAT(tally.cause(load::Outcome::wrong), HasSubstr("as scripted"));
  EXPECT_EQ(tally.connects, 2U);
  EXPECT_EQ(server.calls, 10);
}

REAL_TEST(LoadGrpc, AnOpenLoopHasManyCallsOnAConnectionWhichEndInAnyOrder) {
  std::array<mt::Event, 8> turns;
  const ProbeServer server([&](const probe::Note& note, int index) -> Answer {
    const auto place = static_cast<std::size_t>(index);
    if (place + 1 < turns.size()) turns.at(place).wait().value();
    if (place > 0) turns.at(place - 1).set();
    return note;
  });
  load::Plan plan = grpc_plan(server.address(), turns.size());
  plan.rate = 1000;
  plan.pipeline = turns.size();
  const load::Tally tally = run_plan(plan);
  EXPECT_EQ(counts(tally), "ok=8");
  EXPECT_EQ(tally.connects, 1U);
}

REAL_TEST(LoadGrpc, NoCallIsHeldBackFromAServerThatHasFallenBehind) {
  mt::Listener listener = mt::listen(any_port()).value();
  const auto server = start([&] {
    mt::Stream stream = listener.accept().value();
    answer_only_the_first_call(stream);
  });
  load::Plan plan = grpc_plan(listener.local(), 60);
  plan.timeout = 10ms;
  plan.pipeline = 4;
  const load::Tally tally = run_plan(plan);
  EXPECT_EQ(counts(tally), "timed_out=60");
  EXPECT_GE(tally.elapsed, 15 * plan.patience());  // One that is held back ends at once.
}

REAL_TEST(LoadGrpc, ALostConnectionAndARefusedOneAreConnectionErrors) {
  ProbeServer server([](const probe::Note&, int) -> Answer { return hang().error(); });
  const auto killer = start([&] {
    EXPECT_TRUE(eventually([&] { return server.calls == 1; }));
    server.kill();
  });
  const load::Tally lost = run_plan(grpc_plan(server.address(), 1));
  EXPECT_EQ(counts(lost), "connection_error=1");
  EXPECT_EQ(statuses(lost), "UNAVAILABLE=1");

  const ClosedPort port;
  const load::Tally refused = run_plan(grpc_plan(port.address(), 2));
  EXPECT_EQ(counts(refused), "connection_error=2");
  EXPECT_EQ(refused.connects, 0U);
  EXPECT_THAT(refused.cause(load::Outcome::connection_error), HasSubstr("Connection refused"));
}

REAL_TEST(GrpcProgram, TurnsJsonIntoTheRequestByReflection) {
  const ProbeServer server([](const probe::Note& note, int) -> Answer {
    EXPECT_EQ(note.text(), "Ada");
    EXPECT_EQ(note.number(), 7);
    return note;
  });
  MtLoad program(
      grpc_flags(server, "/probe.Probe/Unary", {"--data", R"({"text": "Ada", "number": 7})", "--json"}));
  EXPECT_EQ(program.exit_status(), 0) << program.err();
  EXPECT_THAT(program.out(), HasSubstr(R"("status_codes":{"OK":3})"));
}

REAL_TEST(GrpcProgram, NeedsNeitherReflectionNorHealthForASerializedRequest) {
  const ProbeServer server(ProbeServer::echo, {"--grpc.reflection", "false", "--grpc.health", "false"});
  MtLoad with_json(grpc_flags(server, "/probe.Probe/Unary", {"--data", "{}"}));
  EXPECT_EQ(with_json.exit_status(), 1);
  EXPECT_THAT(with_json.err(), HasSubstr("use --data-binary"));

  probe::Note note;
  note.set_text("Ada");
  const InheritedFile file(note.SerializeAsString());
  MtLoad with_file(
      grpc_flags(server, "/probe.Probe/Unary", {"--data-binary", file.path(), "--body-contains", "Ada"}));
  EXPECT_EQ(with_file.exit_status(), 0) << with_file.err();
  EXPECT_THAT(with_file.out(), testing::ContainsRegex("status codes:\n  OK +3\n"));
}

REAL_TEST(GrpcProgram, NamesAMistakeAndMakesNoCall) {
  const ProbeServer server;
  const auto complaint = [&](const std::string& path, std::vector<std::string> words) {
    MtLoad program(grpc_flags(server, path, std::move(words)));
    EXPECT_EQ(program.exit_status(), 2) << program.err();
    return program.err();
  };
  const InheritedFile text("{}");
  EXPECT_THAT(complaint("/probe.Other/Unary", {"--data", "{}"}), HasSubstr("no service probe.Other"));
  EXPECT_THAT(complaint("/probe.Probe/Other", {"--data", "{}"}), HasSubstr("no method /probe.Probe/Other"));
  EXPECT_THAT(complaint("/probe.Probe/Chat", {"--data", "{}"}), HasSubstr("only unary calls"));
  EXPECT_THAT(complaint("/probe.Probe/Unary", {"--data", R"({"txet": 1})"}), HasSubstr("txet"));
  EXPECT_THAT(complaint("/probe.Probe/Unary", {"--data-binary", text.path()}),
              HasSubstr("not one serialized"));
  EXPECT_THAT(complaint("/probe.Probe/Unary", {"-H", "to/ken: secret"}),
              testing::AllOf(HasSubstr("--header"), testing::Not(HasSubstr("secret"))));
  EXPECT_EQ(server.calls, 0);
}
