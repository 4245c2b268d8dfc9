// Upgrades and stops, under the stock client's calls and ours. Each test has all four loads at once: both
// clients, in plaintext and with TLS.

#include <micro_thread/micro_thread.h>

#include "messages.h"

namespace servers {
namespace {

class GrpcLifecycle : public InBothModes {
 protected:
  void SetUp() override { need_grpcio(); }
};
RUN_IN_BOTH_MODES(GrpcLifecycle);

/// Micro-threads that share a client. Each call has a tag and a size of its own, which its reply must have.
/// No call is idempotent, so none is retried.
class OurLoad {
 public:
  explicit OurLoad(const Target& target) : client_(target.options()) {
    for (const auto call : {&OurLoad::unary, &OurLoad::unary, &OurLoad::unary, &OurLoad::duplex}) {
      const auto repeat = [this, call] {
        while (!is_over_ && !testing::Test::HasFailure()) (this->*call)(++serial_);
      };
      callers_.spawn(repeat).value();
    }
  }
  OurLoad(const OurLoad&) = delete;
  OurLoad& operator=(const OurLoad&) = delete;
  ~OurLoad() {
    is_over_ = true;
    EXPECT_TRUE(callers_.wait_all());
  }

  [[nodiscard]] bool reaches(const std::string& server) const {
    return eventually([&] { return latest_server_ == server || testing::Test::HasFailure(); });
  }

 private:
  void unary(int serial) {
    pb::SimpleRequest request = simple_request(serial % 5000, serial % 5000);
    request.set_fill_server_id(true);
    const std::string tag = std::to_string(serial);
    mt::grpc::ReplyInfo info;
    const auto response =
        client_.UnaryCall(request, patience, {.metadata = {{echo_initial, tag}}, .info = &info});
    ASSERT_EQ(payload_of(response), zeros(serial % 5000));
    EXPECT_EQ(info.headers.get(echo_initial), tag);
    latest_server_ = response->server_id();
  }

  void duplex(int serial) {
    auto call = client_.FullDuplexCall(patience);
    ASSERT_EQ(status_text(call), "OK");
    for (const int size : {serial % 5000, 1}) {
      ASSERT_EQ(status_text(call->write(ask_for({size}))), "OK");
      ASSERT_EQ(payload_of(call->read()), zeros(size));
    }
    call->close_write();
    EXPECT_EQ(end_of(*call), "OK");
  }

  pb::TestServiceClient client_;
  int serial_ = 0;
  std::string latest_server_;
  bool is_over_ = false;
  mt::TaskGroup<> callers_;
};

TEST_P(GrpcLifecycle, TenUpgradesUnderLoadFailNoCall) {
  mt::run([] {
    OurServer server(flags());
    const std::array targets{server.target(), server.target(Security::tls)};
    auto& stock = shared<StockClient>();
    for (const Target& target : targets) EXPECT_EQ(stock.start(target, "keeps_calling"), "ok");
    const std::array<OurLoad, 2> ours{OurLoad(targets[0]), OurLoad(targets[1])};
    for (int upgrades = 0; upgrades <= 10 && !HasFailure(); ++upgrades) {
      if (upgrades > 0) server.upgrade();
      const std::string id = std::to_string(server.master());
      for (const Target& target : targets) EXPECT_EQ(stock.resume(target, id), "ok");
      for (const OurLoad& load : ours) EXPECT_TRUE(load.reaches(id));
    }
    for (const Target& target : targets) EXPECT_EQ(stock.resume(target, "end"), "ok");
  });
}

/// A unary call and a stream, which are both under way when the stop begins.
void call_through_a_stop(const Target& target, const OurServer& server, int& open_streams) {
  const pb::TestServiceClient client(target.options());
  auto unary = mt::spawn([&] {
    EXPECT_EQ(payload_of(client.UnaryCall(simple_request(), patience, {.metadata = {{"x-hold", "yes"}}})),
              zeros(314159));
  });
  auto call = client.FullDuplexCall(patience).value();
  call.write(ask_for({9})).value();
  EXPECT_EQ(payload_of(call.read()), zeros(9));
  ++open_streams;
  EXPECT_TRUE(eventually([&] { return server.refuses_connections(); }));
  call.write(ask_for({58979}, 271828)).value();
  call.close_write();
  EXPECT_EQ(payload_of(call.read()), zeros(58979));
  EXPECT_EQ(end_of(call), "OK");
  unary.value().join();
}

TEST_P(GrpcLifecycle, AStopLetsCallsInFlightFinish) {
  mt::run([] {
    OurServer server(flags());
    const std::array targets{server.target(), server.target(Security::tls)};
    auto& stock = shared<StockClient>();
    int open_streams = 0;
    mt::TaskGroup<> ours;
    for (const Target& target : targets) {
      EXPECT_EQ(stock.start(target, "has_calls_in_flight"), "ok");
      ours.spawn([&] { call_through_a_stop(target, server, open_streams); }).value();
    }
    server.await_log("holding", 4);
    EXPECT_TRUE(eventually([&] { return open_streams == 2; }));
    server.signal(SIGTERM);
    EXPECT_TRUE(eventually([&] { return server.refuses_connections(); }));
    for (const Target& target : targets) EXPECT_EQ(stock.resume(target, "stopping"), "ok");
    EXPECT_TRUE(ours.wait_all());
    EXPECT_EQ(server.exit_code(), 0);
  });
}

}  // namespace
}  // namespace servers
