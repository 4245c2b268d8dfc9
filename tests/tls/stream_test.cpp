// Stream and FrameReader under TLS.

#include <micro_thread/net/internal/socket_ops.h>
#include <micro_thread/tls/internal/openssl.h>
#include <openssl/err.h>
#include <sys/ioctl.h>

#include "support/process.h"
#include "tls/support.h"

namespace {

int waiting_in_the_kernel(const mt::Stream& stream) {
  int bytes = 0;
  ::ioctl(stream.fd(), FIONREAD, &bytes);
  return bytes;
}

REAL_TEST(TlsStream, CarriesBytesBothWaysAndNoneInTheClear) {
  TlsPair pair;
  ASSERT_OK(pair.near.write_all("a secret"));
  ASSERT_TRUE(eventually([&] { return waiting_in_the_kernel(pair.far) != 0; }));
  std::string wire(100, '\0');
  EXPECT_EQ(::recv(pair.far.fd(), wire.data(), wire.size(), MSG_PEEK), 8 + 22);
  EXPECT_THAT(wire, testing::Not(HasSubstr("secret")));
  EXPECT_EQ(read_text(pair.far), "a secret");
  EXPECT_EQ(pair.far.write_some("an answer").value(), 9U);
  EXPECT_EQ(read_text(pair.near), "an answer");
  EXPECT_EQ(pair.near.tls()->version, "TLSv1.3");
  EXPECT_EQ(pair.near.tls()->cipher, "TLS_AES_128_GCM_SHA256");
  EXPECT_EQ(StreamPair().near.tls(), nullptr);
}

REAL_TEST(TlsStream, MegabytesCrossEachOtherWhateverTheSizeOfAReading) {
  for (const std::size_t at_a_time : {100U, 600U, 16'384U, 200'000U}) {
    TlsPair pair;
    const std::string bytes = pattern(at_a_time < 1000 ? 300'000 : 5'000'000);
    const auto write = [&](mt::Stream& stream) {
      EXPECT_OK(stream.write_all(bytes, 30s));
      EXPECT_OK(stream.shutdown_write());
    };
    const auto read = [&](mt::Stream& stream) {
      EXPECT_TRUE(read_to_end(stream, nullptr, at_a_time) == bytes);
    };
    mt::exec_all_task([&] { write(pair.near); }, [&] { write(pair.far); }, [&] { read(pair.near); },
                      [&] { read(pair.far); });
  }
}

REAL_TEST(TlsStream, WhatIsLeftInsideOpenSslIsReadWithNoFurtherEvent) {
  TlsPair pair;
  ASSERT_OK(pair.near.write_all("the rest of a request"));
  std::array<char, 4> start{};
  ASSERT_EQ(pair.far.read_some(start, 10s).value(), 4U);
  ASSERT_EQ(waiting_in_the_kernel(pair.far), 0);
  EXPECT_EQ(read_text(pair.far), "rest of a request");
}

REAL_TEST(TlsStream, ACloseNotifyIsACleanEndAndTheOtherDirectionGoesOn) {
  TlsPair pair;
  ASSERT_OK(pair.near.write_all("question"));
  ASSERT_OK(pair.near.shutdown_write());
  EXPECT_FAILS(pair.near.write_all("more"), std::errc::broken_pipe);
  EXPECT_EQ(read_to_end(pair.far), "question");
  ASSERT_OK(pair.far.write_all("answer"));
  pair.far.close();
  EXPECT_EQ(read_to_end(pair.near), "answer");
}

REAL_TEST(TlsStream, WithNoCloseNotifyAWholeMessageSucceeds) {
  TlsPair pair;
  ASSERT_OK(pair.far.write_all("whole\n"));
  cut(pair.far);
  mt::FrameReader reader(pair.near, mt::framing::line());
  EXPECT_EQ(reader.next(10s).value(), "whole\n");
  EXPECT_EQ(outcome(reader.next(10s)),
            fmt::format("recv {}: The peer closed the connection", pair.near.peer()));
}

REAL_TEST(TlsStream, WithNoCloseNotifyHalfAMessageFails) {
  for (const bool is_inside_a_record : {false, true}) {
    TlsPair pair;
    ASSERT_OK(pair.far.write_all(is_inside_a_record ? "whole\n" : "whole\nhal"));
    if (is_inside_a_record) send_raw(pair.far, "\x17\x03\x03");
    cut(pair.far);
    mt::FrameReader reader(pair.near, mt::framing::line());
    EXPECT_OK(reader.next(10s));
    EXPECT_THAT(outcome(reader.next(10s)), HasSubstr("in the middle of a frame"));
  }
}

REAL_TEST(TlsStream, WithNoCloseNotifyABodyThatEndsWithTheConnectionFails) {
  TlsPair pair;
  ASSERT_OK(pair.far.write_all("perhaps all"));
  cut(pair.far);
  std::error_code end;
  EXPECT_EQ(read_to_end(pair.near, &end), "perhaps all");
  EXPECT_EQ(end, mt::tls::Code::cut_short);
  std::array<char, 8> room{};
  EXPECT_EQ(mt::detail::read_some(mt::detail::socket_of(pair.near), room, 10s).value(), 0U);
  EXPECT_TRUE(mt::detail::socket_of(pair.near).was_cut_short());
}

REAL_TEST(TlsStream, AWriterThatGaveUpLeavesNoCleanEnd) {
  TlsPair pair;
  const mt::Result<void> written = pair.far.write_all(flood(), 50ms);
  ASSERT_TRUE(written.failed_with(Errc::timed_out));
  EXPECT_TRUE(written.error().may_have_been_sent());
  auto reading = start([&] {
    std::error_code end;
    (void)read_to_end(pair.near, &end);
    return end;
  });
  ASSERT_TRUE(eventually([&] { return waiting_in_the_kernel(pair.near) == 0; }));
  pair.far.close();
  EXPECT_EQ(reading.join(), mt::tls::Code::cut_short);
}

REAL_TEST(TlsStream, WriteSomeThatTimesOutNeitherLosesNorRepeatsAByte) {
  TlsPair pair;
  const std::string bytes = pattern(flood().size());
  std::size_t taken = 0;
  mt::Result<std::size_t> size;
  while ((size = pair.far.write_some(std::string_view(bytes).substr(taken), 20ms))) taken += *size;
  ASSERT_TRUE(size.failed_with(Errc::timed_out));
  ASSERT_OK(pair.far.shutdown_write());
  EXPECT_TRUE(read_to_end(pair.near) == bytes.substr(0, taken));
}

REAL_TEST(TlsStream, ADamagedRecordFailsBothDirections) {
  TlsPair pair;
  send_raw(pair.near, std::string("\x17\x03\x03\x00\x20", 5) + std::string(32, 'x'));
  std::array<char, 600> room{};
  EXPECT_TLS_FAILS(pair.far.read_some(room, 10s), mt::tls::Code::protocol);
  EXPECT_TLS_FAILS(pair.far.write_all("more"), mt::tls::Code::protocol);
  EXPECT_TLS_FAILS(pair.near.read_some(room, 10s), mt::tls::Code::protocol);  // By the alert.
}

REAL_TEST(TlsStream, AFailedHandshakeLeavesHealthyConnectionsAlone) {
  const Pki pki;
  TlsPair healthy(pki);
  auto reading = start([&] { return read_text(healthy.far); });
  const TlsPair failed(pki.client(), Pki::server_as(Certificate::self_signed()));
  EXPECT_TLS_FAILS(failed.connected, mt::tls::Code::self_signed);
  EXPECT_EQ(ERR_peek_error(), 0U);
  ERR_raise(ERR_LIB_SSL, ERR_R_INTERNAL_ERROR);  // As another library on the thread may leave one.
  ASSERT_OK(healthy.near.write_all("still here"));
  EXPECT_EQ(reading.join(), "still here");
  ASSERT_OK(healthy.far.write_all("so am I"));
  EXPECT_EQ(read_text(healthy.near), "so am I");
  ERR_clear_error();
}

REAL_TEST(TlsStream, AfterAFailedHandshakeNothingLeavesInTheClear) {
  const Pki pki;
  for (const char* host : {"other.test", "not a name"}) {
    TlsPair pair(pki.client(), pki.server(), host);
    ASSERT_FALSE(pair.connected);
    EXPECT_EQ(pair.near.tls(), nullptr);
    EXPECT_FAILS(pair.near.write_all("a secret"), Errc::closed);
    std::array<char, 8> room{};
    EXPECT_FAILS(pair.near.read_some(room), Errc::closed);
  }
}

REAL_TEST(TlsStream, AHandshakeEndsAtItsDeadlineOrACancelOrAClose) {
  const mt::tls::Client client = Pki().client();
  EXPECT_FAILS(client.handshake(*std::make_unique<mt::Stream>(), "localhost"), Errc::closed);
  StreamPair late;
  EXPECT_FAILS(client.handshake(late.near, "localhost", 20ms), Errc::timed_out);
  for (const Errc cause : {Errc::cancelled, Errc::closed}) {
    StreamPair pair;
    auto shaking = start([&] { return client.handshake(pair.near, "localhost"); });
    (void)read_text(pair.far);
    cause == Errc::closed ? pair.near.close() : shaking.cancel();
    EXPECT_FAILS(shaking.join(), cause);
  }
}

REAL_TEST(TlsStream, ClosingWakesAReaderAndAWriter) {
  TlsPair pair;
  std::array<char, 600> room{};
  auto reading = start([&] { return pair.far.read_some(room); });
  auto writing = start([&] { return pair.far.write_all(flood()); });
  ASSERT_TRUE(eventually([&] { return waiting_in_the_kernel(pair.near) > 16'384; }));
  EXPECT_FAILS(pair.far.write_all("a second writer"), Errc::busy);
  pair.far.close();
  EXPECT_FAILS(reading.join(), Errc::closed);
  EXPECT_FAILS(writing.join(), Errc::closed);
}

REAL_TEST(TlsStream, ItStartsAfterPlainBytesButOnlyOnce) {
  const Pki pki;
  StreamPair pair;
  ASSERT_OK(pair.near.write_all("CONNECT"));
  EXPECT_EQ(read_text(pair.far), "CONNECT");
  auto accepting = start([&] { return pki.server().handshake(pair.far, 10s); });
  EXPECT_OK(pki.client().handshake(pair.near, "localhost", 10s));
  EXPECT_OK(accepting.join());
  EXPECT_THAT(outcome(pki.client().handshake(pair.near, "localhost", 10s)), HasSubstr("it has TLS already"));
  ASSERT_OK(pair.near.write_all("inside"));
  EXPECT_EQ(read_text(pair.far), "inside");
}

REAL_TEST(TlsStream, AForkedChildThatClosesItSendsNothing) {
  TlsPair pair;
  EXPECT_TRUE(passes_in_child([&] { pair.near.close(); }));
  ASSERT_OK(pair.near.write_all("the parent's"));
  EXPECT_EQ(read_text(pair.far), "the parent's");
}

REAL_TEST(TlsStream, AStackOf32KiBIsEnough) {
  if (under_sanitizer()) GTEST_SKIP() << "its frames are larger";
  const Pki pki;
  const mt::tls::Client client = pki.client_as(pki.billing);
  const TlsLineServer server(Pki::server_as(pki.authority.issue({.rsa_bits = 2048}), pki.authority.file()));
  EXPECT_OK(start([&] { return call_over(client, server.address()); }, {.stack_size = std::size_t{32} * 1024})
                .join());
}

TEST(TlsStream, OneOutlivesItsSchedulerAndServesTheNext) {
  std::optional<TlsPair> pair;
  const auto talk = [&] {
    for (int turn = 0; turn < 20; ++turn) {  // So many that OpenSSL keeps its buffers.
      ASSERT_OK(pair->near.write_all("again"));
      ASSERT_EQ(read_text(pair->far), "again");
    }
  };
  mt::run([&] {
    pair.emplace();
    talk();
  });
  mt::run(talk);
}

/// After this OpenSSL does not judge a record's type until it has the body.
std::string tls12_hello() {
  const mt::detail::Owned<SSL_CTX> context(SSL_CTX_new(TLS_client_method()));
  const mt::detail::Owned<SSL> ssl(SSL_new(context.get()));
  SSL_set_max_proto_version(ssl.get(), TLS1_2_VERSION);
  SSL_set_bio(ssl.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_connect(ssl.get());
  std::string hello(4096, '\0');
  std::size_t size = 0;
  BIO_read_ex(SSL_get_wbio(ssl.get()), hello.data(), hello.size(), &size);
  hello.resize(size);
  return hello;
}

REAL_TEST(TlsStream, AHeaderThatNoRecordHasFailsAtOnce) {
  const Pki pki;
  for (const std::string_view header :
       {std::string_view("\x18\x03\x03\x00\x40", 5), std::string_view("\x17\x03\x03\xff\xff")}) {
    std::array<char, 4096> room{};
    TlsPair established(pki);
    send_raw(established.near, header);
    EXPECT_TLS_FAILS(established.far.read_some(room, 10s), mt::tls::Code::protocol);

    StreamPair pair;
    send_raw(pair.near, tls12_hello() + std::string(header));
    EXPECT_TLS_FAILS(pki.server().handshake(pair.far, 10s), mt::tls::Code::protocol);
  }
}

REAL_TEST(TlsStream, AnUnreadTicketOrCloseNotifyDoesNotMakeACloseDestroyWhatIsUnsent) {
  for (const bool is_client : {true, false}) {
    TlsPair pair;
    mt::Stream& writer = is_client ? pair.near : pair.far;
    mt::Stream& reader = is_client ? pair.far : pair.near;
    if (!is_client) reader.shutdown_write().value();
    ASSERT_TRUE(eventually([&] { return has_unread_input(writer.fd()); }));
    const std::string bytes = pattern(more_than_a_peer_takes_unread);
    ASSERT_OK(writer.write_all(bytes, 10s));
    writer.close();
    EXPECT_TRUE(read_to_end(reader) == bytes) << is_client;
  }
}

}  // namespace
