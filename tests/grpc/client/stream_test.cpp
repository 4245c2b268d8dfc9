// The rules of a stream's handle.

#include "peer.h"

MT_TEST(Stream, GivesItsMessagesBeforeItsStatus) {
  const Peer peer([](PeerCall& call) {
    call.head({{"a", "1"}});
    call.data(framed(note("one").SerializeAsString()) + framed(""), 1);
    call.status(Code::aborted, {{"b", "2"}});
  });
  auto download = peer.client().Download({}).value();
  settle();
  EXPECT_OK(download.wait_for_headers());
  EXPECT_EQ(download.info().headers.get("a"), "1");
  Note message;
  EXPECT_OK(download.read(message));
  EXPECT_EQ(message.text(), "one");
  EXPECT_OK(download.read(message));
  EXPECT_EQ(message.text(), "");
  EXPECT_EQ(summary(download.read()), "ABORTED");
  EXPECT_EQ(summary(download.read()), "ABORTED");
  EXPECT_FAILS(download.status(), Code::aborted);
  EXPECT_EQ(download.info().trailers.get("b"), "2");
}

MT_TEST(Stream, WithoutHeadersFailsTheWaitForThem) {
  const Peer peer([](PeerCall& call) { call.status(Code::unauthenticated); });
  EXPECT_FAILS(peer.client().Chat().value().wait_for_headers(), Code::unauthenticated);
}

MT_TEST(Stream, ThatEndsInsideAMessageOrWithABadOneFails, .runs = 3) {
  for (const std::string& tail :
       {framed("abc").substr(0, 3), framed("abc").substr(0, 6), framed("\xff\xff")}) {
    const Peer peer([&](PeerCall& call) {
      call.message("whole");
      call.data(tail);
      call.status();
    });
    auto download = peer.client().Download({}).value();
    EXPECT_EQ(summary(download.read()), "whole");
    EXPECT_EQ(summary(download.read()), "INTERNAL");
    EXPECT_FAILS(download.status(), Code::internal);
  }
}

MT_TEST(Stream, AnUploadsReplyCountsOnlyWithItsStatus) {
  const Peer peer([](PeerCall& call) {
    call.message("stored");
    if (call.index == 2) call.message("twice");
    if (mt::sleep(1s)) call.status(call.index == 0 ? Code::data_loss : Code::ok);
  });
  const ProbeClient client = peer.client();
  EXPECT_EQ(summary(client.Upload().value().finish()), "DATA_LOSS");
  auto upload = client.Upload().value();
  EXPECT_FAILS(upload.finish(500ms), Errc::timed_out);
  EXPECT_EQ(summary(upload.finish()), "stored");
  EXPECT_EQ(summary(client.Upload().value().finish()), "INTERNAL");
}

MT_TEST(Stream, AWriterParksWhileTheServerDoesNotRead, .runs = 3) {
  const Peer peer(Peer::ignore, {.gives_credit = false});
  auto upload = peer.client().Upload().value();
  int written = 0;
  while (written < 1000 && upload.write(note(std::string(1000, 'x')), 1s)) ++written;
  EXPECT_NEAR(written, 130, 2);  // The server's window, and as much again.
}

MT_TEST(Stream, AWriteAfterEitherSidesEndFails) {
  const Peer peer([](PeerCall& call) {
    if (call.wait_for_messages(1)) call.status();
  });
  const ProbeClient client = peer.client({.max_send = 10});
  auto closed = client.Chat().value();
  closed.close_write();
  EXPECT_THAT(outcome(closed.write({})), HasSubstr("after close_write"));

  auto chat = client.Chat().value();
  EXPECT_FAILS(chat.write(note("far too long")), Code::resource_exhausted);
  EXPECT_FAILS(chat.status(), Errc::busy);
  EXPECT_OK(chat.write({}));
  settle();
  EXPECT_FAILS(chat.write({}), Errc::end_of_stream);
  EXPECT_OK(chat.status());
}

MT_TEST(Stream, HasOneReaderAtATime) {
  const Peer peer;
  auto chat = peer.client().Chat().value();
  auto reader = start([&] { EXPECT_EQ(summary(chat.read()), "mine"); });
  settle();
  EXPECT_FAILS(chat.read(), Errc::busy);
  EXPECT_OK(chat.write(note("mine")));
  chat.close_write();
  reader.join();
}
