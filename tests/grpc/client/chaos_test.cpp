// Every mishap at once, in an order that the seed and a fixed generator decide.

#include <random>

#include "peer.h"

namespace {

class Chaos {
 public:
  /// Makes calls of all kinds, and checks each outcome.
  void call_often(int caller) {
    for (const int turn : upto(40)) {
      const std::string text = fmt::format("{}.{}", caller, turn);
      const bool is_idempotent = one_in(2);
      auto task = start([&] { call(text, is_idempotent); });
      if (one_in(8) && mt::sleep(up_to(5ms))) task.cancel();
      task.join();
    }
  }

  void reconfigure_often() {
    while (mt::sleep(up_to(60ms))) client_.configure(options(!one_in(3))).value();
  }

  void expect_recovery() {
    is_calm_ = true;
    client_.configure(options(true)).value();
    mt::sleep(2s).value();
    for (const mt::ReplicaStats& replica : client_.stats().replicas) {
      EXPECT_EQ(replica.in_flight + replica.waiting, 0);
      EXPECT_LE(replica.connections, 2);
    }
    EXPECT_EQ(summary(client_.Unary(note("calm"))), "calm");
    EXPECT_GT(successes_, 20);
    for (const std::string& text : unsent_) EXPECT_EQ(begun_[text], 0) << text;
    for (const std::string& text : at_most_once_) EXPECT_LE(begun_[text], 1) << text;
  }

 private:
  bool one_in(unsigned count) { return random_() % count == 0; }
  mt::Duration up_to(mt::Duration most) { return most * static_cast<int>(random_() % 100) / 100; }

  grpc::ClientOptions options(bool has_both) {
    mt::BackendOptions policy{.addresses = {one_.address()},
                              .connections = one_in(2) ? 1U : 2U,
                              .max_in_flight = 4,
                              .try_timeout = 20ms,
                              .hedge_after = 4ms};
    if (has_both) policy.addresses.push_back(other_.address());
    return {.backend = policy};
  }

  void serve(PeerCall& call) {
    if (is_calm_) return Peer::echo(call);
    if (one_in(10)) return call.reset(NGHTTP2_REFUSED_STREAM);
    ++begun_[call.header("text")];
    if (one_in(30)) call.connection.go_away(INT32_MAX);
    if (one_in(4)) call.head();
    if (!mt::sleep(up_to(one_in(10) ? 50ms : 5ms))) return;
    if (one_in(40)) return call.connection.close();
    if (one_in(20)) return call.reset(NGHTTP2_INTERNAL_ERROR);
    one_in(10) ? call.status(Code::unavailable) : Peer::echo(call);
  }

  mt::Result<Note> upload(const std::string& text, mt::Deadline deadline, const grpc::CallOptions& with) {
    auto stream = client_.Upload(deadline, with);
    if (!stream) return stream.error();
    for (const char letter : text) {
      if (one_in(3)) (void)mt::sleep(up_to(2ms));
      if (!stream->write(note({letter}))) stream->cancel();
    }
    return stream->finish();
  }

  void call(const std::string& text, bool is_idempotent) {
    const grpc::CallOptions with{.metadata = {{"text", text}}, .idempotent = is_idempotent};
    const mt::Deadline deadline = up_to(100ms);
    const auto reply = one_in(2) ? client_.Unary(note(text), deadline, with) : upload(text, deadline, with);
    EXPECT_LE(mt::now(), deadline.time() + 10ms);
    if (!is_idempotent) at_most_once_.push_back(text);
    if (!reply && !reply.error().may_have_been_sent()) unsent_.push_back(text);
    EXPECT_FALSE(reply.failed_with(Errc::end_of_stream));
    if (!reply) return;
    ++successes_;
    EXPECT_EQ(reply->text(), text);
  }

  std::mt19937 random_{1};
  bool is_calm_ = false;
  int successes_ = 0;
  std::map<std::string, int> begun_;
  std::vector<std::string> unsent_;
  std::vector<std::string> at_most_once_;
  Peer one_{[this](PeerCall& call) { serve(call); }, {.most_streams = 3}};
  Peer other_{[this](PeerCall& call) { serve(call); }};
  ProbeClient client_{options(true)};
};

}  // namespace

MT_TEST(Mishaps, NoCallGetsAWrongReplyOrRunsTwiceAndNothingIsLeftBehind, .runs = 6, .time_limit = 100s) {
  Chaos chaos;
  mt::TaskGroup<> callers;
  for (const int caller : upto(8)) callers.spawn([&, caller] { chaos.call_often(caller); });
  {
    const auto reloads = start([&] { chaos.reconfigure_often(); });
    EXPECT_OK(callers.wait_all());
  }
  chaos.expect_recovery();
}
