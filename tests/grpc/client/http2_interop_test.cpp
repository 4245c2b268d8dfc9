// The client's cases of gRPC's doc/http2-interop-test-descriptions.md, with its sizes.

#include "peer.h"

namespace {

const Note large_request = note(std::string(271828, 'q'));
const std::string large_reply(314159, 'r');

std::string large_body() { return framed(note(large_reply).SerializeAsString()); }

void answer_large(PeerCall& call) {
  if (call.wait_for_end()) call.answer(large_reply);
}

bool gets_large_reply(const ProbeClient& client) {
  return summary(client.Unary(large_request)) == large_reply;
}

/// The outcome of a call whose server sends the first `bytes` of its reply, and then resets the stream.
std::string outcome_of_reset_after(std::size_t bytes) {
  const Peer peer([&](PeerCall& call) {
    call.wait_for_end();
    call.data(large_body().substr(0, bytes));
    call.reset(NGHTTP2_NO_ERROR);
  });
  return summary(peer.client().Unary(large_request));
}

bool takes_frames_of_five_bytes(std::uint8_t padding) {
  const Peer peer([&](PeerCall& call) {
    call.wait_for_end();
    call.data(large_body(), 5, padding);
    call.status();
  });
  return gets_large_reply(peer.client());
}

}  // namespace

MT_TEST(Http2Interop, Goaway, .runs = 3) {
  const Peer peer([](PeerCall& call) {
    call.wait_for_end();
    if (call.index == 0) call.connection.go_away(call.id);
    answer_large(call);
  });
  const ProbeClient client = peer.client();
  EXPECT_TRUE(gets_large_reply(client));
  mt::sleep(1s).value();
  EXPECT_TRUE(gets_large_reply(client));
  EXPECT_EQ(peer.calls.at(1).connection.index, 1);
  EXPECT_FALSE(peer.connections.at(0).is_open);
}

MT_TEST(Http2Interop, RstAfterHeader, .runs = 3) { EXPECT_EQ(outcome_of_reset_after(0), "INTERNAL"); }

MT_TEST(Http2Interop, RstDuringData, .runs = 3) {
  EXPECT_EQ(outcome_of_reset_after(large_reply.size() / 2), "INTERNAL");
}

MT_TEST(Http2Interop, RstAfterData, .runs = 3) { EXPECT_EQ(outcome_of_reset_after(SIZE_MAX), "INTERNAL"); }

MT_TEST(Http2Interop, Ping, .runs = 3) {
  const Peer peer([](PeerCall& call) {
    call.wait_for_end();
    call.connection.ping();
    call.head();
    call.connection.ping();
    call.connection.ping();
    call.data(large_body());
    call.connection.ping();
    call.status();
  });
  const ProbeClient client = peer.client();
  EXPECT_TRUE(gets_large_reply(client));
  settle();
  EXPECT_EQ(peer.connections.at(0).unanswered_pings, 0);
}

MT_TEST(Http2Interop, MaxStreams, .runs = 2) {
  const Peer peer(answer_large, {.most_streams = 1});
  const ProbeClient client = peer.client();
  EXPECT_TRUE(gets_large_reply(client));
  mt::TaskGroup<> calls;
  for (int left = 10; left != 0; --left) calls.spawn([&] { EXPECT_TRUE(gets_large_reply(client)); });
  EXPECT_OK(calls.wait_all());
  ASSERT_EQ(peer.connections.size(), 1);
  EXPECT_EQ(peer.connections[0].most_open_calls, 1);
}

MT_TEST(Http2Interop, DataFramePadding, .runs = 1, .time_limit = 100s) {
  EXPECT_TRUE(takes_frames_of_five_bytes(255));
}

MT_TEST(Http2Interop, NoDfPaddingSanityTest, .runs = 1, .time_limit = 100s) {
  EXPECT_TRUE(takes_frames_of_five_bytes(0));
}
