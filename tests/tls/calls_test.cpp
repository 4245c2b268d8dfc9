// tcp_sendrcv, tcp_send and Backend under TLS.

#include <micro_thread/net/internal/socket_ops.h>
#include <micro_thread/net/internal/tls/filter.h>

#include <future>
#include <thread>

#include "tls/support.h"

namespace {

mt::BackendOptions options_for(const mt::Endpoint& server, const mt::TlsConnector& client) {
  return {.addresses = {server.to_string()}, .tls = client};
}

const mt::Codec& line_codec() {
  static const mt::Codec codec{.framing = mt::framing::line()};
  return codec;
}

REAL_TEST(TlsPool, CallsShareAConnectionAndAreBatched) {
  const Pki pki;
  const mt::tls::Client client = pki.client();
  const TlsLineServer server(pki.server());
  const std::string large = std::string(300'000, 'x') + '\n';
  EXPECT_EQ(call_over(client, server.address()).value(), "hello\n");
  EXPECT_TRUE(call_over(client, server.address(), large).value() == large);
  EXPECT_EQ(server.connections, 1);

  const auto call = [&](int number) {
    const std::string line = fmt::format("{}\n", number);
    EXPECT_EQ(call_over(client, server.address(), line).value(), line);
  };
  mt::exec_all_task(upto(16), call);
  const mt::IoStats before = mt::io_stats();
  mt::exec_all_task(upto(16), call);
  EXPECT_LE(server.connections, 16);
  EXPECT_TRUE(server.clients.back().resumed);
  if (lacks_io_uring()) return;
  EXPECT_GT(mt::io_stats().batched_calls, before.batched_calls);
}

REAL_TEST(TlsPool, AConnectionServesOnlyTheSameIdentityAndName) {
  const Pki pki;
  const TlsLineServer server(pki.mutual_server(), [](mt::Stream& stream, std::string_view /*line*/) {
    (void)stream.write_all(stream.tls()->common_name + '\n');
  });
  const mt::tls::Client billing = pki.client_as(pki.billing);
  EXPECT_EQ(call_over(billing, server.address()).value(), "billing\n");
  EXPECT_EQ(call_over(pki.client_as(pki.billing), server.address(), "x\n", std::string("localhost")).value(),
            "billing\n");
  EXPECT_EQ(server.connections, 1);
  EXPECT_EQ(call_over(pki.client_as(pki.leaf), server.address()).value(), "localhost\n");
  EXPECT_TLS_FAILS(call_over(billing, server.address(), "x\n", "other.test"), mt::tls::Code::wrong_name);
  EXPECT_FALSE(mt::tcp_sendrcv(server.address(), "in the clear\n", mt::framing::line(), 10s));
  EXPECT_EQ(server.connections, 4);
}

REAL_TEST(TlsPool, AnEmptyClientMeansPlain) {
  const LineServer server;
  EXPECT_EQ(call_over(mt::tls::Client(), server.address()).value(), "hello\n");
}

REAL_TEST(TlsPool, ASessionTicketOnAnIdleConnectionLeavesItUsable) {
  const Pki pki;
  const mt::tls::Client client = pki.client();
  const TlsLineServer server(pki.server(), LineServer::ignore);
  const mt::TcpOptions options{.tls = &client};
  ASSERT_OK(mt::tcp_send(server.address(), "one\n", 10s, options));
  ASSERT_TRUE(eventually([&] { return server.lines.size() == 1; }));
  mt::sleep(5ms).value();
  ASSERT_OK(mt::tcp_send(server.address(), "two\n", 10s, options));
  ASSERT_TRUE(eventually([&] { return server.lines.size() == 2; }));
  EXPECT_EQ(server.connections, 1);
  ASSERT_OK(mt::tcp_send(server.address(), "three\n", 10s, {.pooled = false, .tls = &client}));
  EXPECT_TRUE(server.clients.back().resumed);  // So the ticket had come.
}

REAL_TEST(TlsPool, IsQuietTakesInTicketsButNotDataOrAClose) {
  const auto is_quiet_after = [](void (*event)(mt::Stream& far)) {
    TlsPair pair;
    mt::detail::Socket& socket = mt::detail::socket_of(pair.near);
    event(pair.far);
    mt::sleep(2ms).value();
    EXPECT_TRUE(eventually([&] { return socket.may_have_input(); }));
    return mt::detail::is_quiet(socket);
  };
  EXPECT_TRUE(is_quiet_after([](mt::Stream& /*far*/) {}));
  EXPECT_FALSE(is_quiet_after([](mt::Stream& far) { far.write_all("408").value(); }));
  EXPECT_FALSE(is_quiet_after([](mt::Stream& far) { far.close(); }));
  EXPECT_FALSE(is_quiet_after([](mt::Stream& far) { cut(far); }));
  EXPECT_FALSE(is_quiet_after([](mt::Stream& far) { mt::detail::ask_to_leave(far); }));
}

REAL_TEST(TlsPool, SurplusInsideTlsKeepsAConnectionFromTheNextCaller) {
  const Pki pki;
  const mt::tls::Client client = pki.client();
  const TlsLineServer server(pki.server(), [](mt::Stream& stream, std::string_view line) {
    (void)stream.write_all(fmt::format("{}{}\n", line, std::string(std::stoul(std::string(line)), 'x')));
  });
  const mt::Framing two_bytes = mt::framing::fixed(2);
  for (const char* line : {"1\n", "9\n"})
    EXPECT_EQ(mt::tcp_sendrcv(server.address(), line, two_bytes, 10s, {.tls = &client}).value(), line);
  EXPECT_EQ(server.connections, 2);
}

REAL_TEST(TlsPool, AWholeReplyCountsThoughTheConnectionIsThenCut) {
  const Pki pki;
  const mt::tls::Client client = pki.client();
  const TlsLineServer server(pki.server(), [](mt::Stream& stream, std::string_view line) {
    (void)stream.write_all(line == "whole\n" ? line : "hal");
    cut(stream);
  });
  const auto call = [&](std::string_view line) {
    return mt::tcp_sendrcv(server.address(), line, mt::framing::line(), 10s,
                           {.pooled = false, .tls = &client});
  };
  EXPECT_EQ(call("whole\n").value(), "whole\n");
  const mt::Result<mt::Buffer> half = call("half\n");
  ASSERT_TRUE(half.failed_with(Errc::end_of_stream));
  EXPECT_TRUE(half.error().may_have_been_sent());
}

REAL_TEST(TlsPool, AnUnpooledSendArrivesWhole) {
  const Pki pki;
  const mt::tls::Client client = pki.client();
  const TlsLineServer server(pki.server(), LineServer::ignore);
  const std::string line = std::string(2'000'000, 'x') + '\n';
  ASSERT_OK(mt::tcp_send(server.address(), line, 30s, {.pooled = false, .tls = &client}));
  ASSERT_TRUE(eventually([&] { return server.lines.size() == 1; }));
  EXPECT_EQ(server.lines[0].size(), line.size());
}

REAL_TEST(TlsCalls, ARefusedCertificateIsNamedAndNotRetried) {
  const Pki pki;
  const std::array<std::tuple<mt::tls::Server, mt::tls::Client, mt::tls::Code>, 5> cases{{
      {Pki::server_as(pki.billing), pki.client(), mt::tls::Code::wrong_name},
      {Pki::server_as(pki.authority.issue({.valid_until = -1h})), pki.client(), mt::tls::Code::expired},
      {Pki::server_as(Certificate::self_signed()), pki.client(), mt::tls::Code::self_signed},
      {pki.mutual_server(), pki.client(), mt::tls::Code::certificate_required},
      {pki.mutual_server(), pki.client_as(Pki().billing), mt::tls::Code::certificate_rejected},
  }};
  for (const auto& [tls, client, code] : cases) {
    const TlsLineServer server(tls);
    EXPECT_TLS_FAILS(mt::tcp_sendrcv(server.address(), "x\n", mt::framing::line(), 10s,
                                     {.idempotent = true, .tls = &client}),
                     code);
    EXPECT_EQ(server.connections, 1);
    const mt::Backend backend(line_codec(), options_for(server.address(), client));
    EXPECT_TLS_FAILS(backend.call("x\n", 10s, {.idempotent = true}), code);
    EXPECT_EQ(backend.stats().retries, 0U);
    EXPECT_THAT(server.lines, testing::IsEmpty());
  }
}

REAL_TEST(TlsBackend, VerifiesTheNameInItsAddressAndThenRunsTheCodecsHandshake) {
  const Pki pki;
  const TlsLineServer server(Pki::server_as(pki.authority.issue({.names = "DNS:localhost"})));
  mt::Codec codec = line_codec();
  codec.handshake = [](mt::Handshake& connection) {
    return connection.call("log in\n").map([](const auto&) {});
  };
  const mt::Backend backend(
      codec, {.addresses = {fmt::format("localhost:{}", server.address().port())}, .tls = pki.client()});
  mt::exec_all_task(upto(200), [&](int number) {
    const std::string line = fmt::format("{}\n", number);
    EXPECT_EQ(backend.call(line, 10s).value(), line);
  });
  ASSERT_EQ(server.clients.size(), 1U);
  EXPECT_EQ(server.clients[0].server_name, "localhost");
  EXPECT_EQ(server.lines[0], "log in\n");
}

REAL_TEST(TlsBackend, OneReplicaWithABadCertificateFailsNoCall) {
  const Pki pki;
  const TlsLineServer good(pki.server());
  const TlsLineServer bad(Pki::server_as(pki.authority.issue({.valid_until = -1h})));
  const mt::Backend backend(line_codec(),
                            {.addresses = {bad.address().to_string(), good.address().to_string()},
                             .balance = mt::Balance::round_robin,
                             .tls = pki.client()});
  for (int count = 0; count < 10; ++count) EXPECT_OK(backend.call("x\n", 10s));
  EXPECT_EQ(good.lines.size(), 10U);
}

REAL_TEST(TlsBackend, ANewIdentityReplacesItsConnectionsAndTheSameOneDoesNot) {
  const Pki pki;
  const TlsLineServer server(pki.mutual_server());
  mt::Backend backend(line_codec(), options_for(server.address(), pki.client_as(pki.billing)));
  ASSERT_OK(backend.call("x\n", 10s));
  for (const Certificate& own : {pki.billing, pki.leaf}) {
    ASSERT_OK(backend.configure(options_for(server.address(), pki.client_as(own))));
    ASSERT_OK(backend.call("x\n", 10s));
  }
  ASSERT_EQ(server.clients.size(), 2U);
  EXPECT_EQ(server.clients[1].common_name, "localhost");
  EXPECT_TRUE(eventually([&] { return server.open.size() == 1; }));
}

REAL_TEST(TlsBackend, DatagramsAreRefused) {
  const mt::Codec codec{.read_id = [](std::string_view) { return 1; },
                        .write_id = [](mt::Buffer&, std::uint64_t) {}};
  mt::Backend backend(codec, {.addresses = {"127.0.0.1:9"}});
  EXPECT_THAT(outcome(backend.configure({.addresses = {"127.0.0.1:9"}, .tls = Pki().client()})),
              HasSubstr("TLS needs a stream"));
}

REAL_TEST(TlsCalls, AnIdleConnectionThatIsAskedToLeaveCloses) {
  const Pki pki;
  const mt::tls::Client client = pki.client();
  const TlsLineServer server(pki.server());
  const mt::Backend backend(line_codec(), options_for(server.address(), client));
  for (int round = 1; round <= 2; ++round) {
    ASSERT_OK(call_over(client, server.address()));
    ASSERT_OK(backend.call("x\n", 10s));
    ASSERT_EQ(server.connections, 2 * round);
    for (mt::Stream* stream : server.open) mt::detail::ask_to_leave(*stream);
    EXPECT_TRUE(eventually([&] { return server.open.empty(); }));
  }
}

REAL_TEST(TlsCalls, ABusyConnectionThatIsAskedToLeaveFinishesItsCalls) {
  const Pki pki;
  const mt::tls::Client client = pki.client();
  const TlsLineServer server(pki.server(), [](mt::Stream& stream, std::string_view line) {
    if (line == "3\n") mt::detail::ask_to_leave(stream);
    (void)stream.write_all(line);
  });
  const mt::Backend backend(line_codec(), options_for(server.address(), client));
  mt::exec_all_task(upto(10), [&](int number) { EXPECT_OK(backend.call(fmt::format("{}\n", number), 10s)); });
  EXPECT_OK(call_over(client, server.address(), "3\n"));
  EXPECT_EQ(mt::pool_stats().idle, 0U);
  EXPECT_TRUE(eventually([&] { return server.open.empty(); }));
}

REAL_TEST(TlsPool, EverySendSaysThatItsCertificateWasRefused) {
  const Pki pki;
  const TlsLineServer server(pki.mutual_server(), LineServer::ignore);
  const auto send_as = [&](const mt::tls::Client& client) {
    return mt::tcp_send(server.address(), "x\n", 10s, {.tls = &client});
  };
  const mt::tls::Client stranger = pki.client_as(Pki().billing);
  for (int count = 0; count < 3; ++count) {
    EXPECT_TLS_FAILS(send_as(pki.client()), mt::tls::Code::certificate_required);
    EXPECT_TLS_FAILS(send_as(stranger), mt::tls::Code::certificate_rejected);
    EXPECT_OK(send_as(pki.client_as(pki.billing)));
  }
  EXPECT_TRUE(eventually([&] { return server.lines.size() == 3; }));
  EXPECT_EQ(server.clients.size(), 1U);
}

REAL_TEST(TlsPool, ASendOutlivesItsSchedulerThoughATicketIsUnread) {
  const Pki pki;
  const mt::tls::Client client = pki.client();
  const std::string bytes = pattern(more_than_a_peer_takes_unread);
  mt::Listener listener = mt::listen(any_port()).value();
  std::promise<void> ticket_is_sent;
  const std::future<void> may_end = ticket_is_sent.get_future();
  std::atomic<bool> has_ended{false};
  const std::jthread sender([&, address = listener.local()] {
    mt::run([&] {
      EXPECT_OK(mt::tcp_send(address, bytes, 10s, {.tls = &client}));
      may_end.wait_for(10s);  // With the whole scheduler, so that it sees no event.
    });
    has_ended = true;
  });
  mt::Stream stream = listener.accept(10s).value();
  pki.server().handshake(stream, 10s).value();
  mt::detail::socket_of(stream).filter()->send_later();
  ASSERT_TRUE(eventually([&] {
    const mt::detail::Filter& filter = *mt::detail::socket_of(stream).filter();
    return filter.sent() == filter.queued();
  }));
  ticket_is_sent.set_value();
  ASSERT_TRUE(eventually([&] { return has_ended.load(); }));
  std::error_code end;
  EXPECT_TRUE(read_to_end(stream, &end) == bytes);
}

}  // namespace
