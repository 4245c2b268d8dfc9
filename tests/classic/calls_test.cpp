#include <cstring>

#include "classic/classic.h"

namespace {

int line_length(void* buf, int len) {
  const std::string_view bytes(static_cast<char*>(buf), static_cast<std::size_t>(len));
  if (bytes.starts_with("bad")) return -1;
  return bytes.starts_with("huge") ? 1000 : static_cast<int>(bytes.find('\n') + 1);
}

/// A call whose request and reply share one buffer.
struct Call {
  Call(const mt::Endpoint& peer, std::string_view request)
      : to(classic_address(peer)), length(static_cast<int>(request.copy(buffer.data(), 64))) {}

  int tcp(int timeout = 60'000) {
    return mt_tcpsendrcv(&to, buffer.data(), length, buffer.data(), size, timeout, line_length);
  }
  int tcp_as(MT_TCP_CONN_TYPE type) {
    return mt_tcpsendrcv_ex(&to, buffer.data(), length, buffer.data(), &size, 60'000, line_length, type);
  }
  int udp(int timeout = 60'000) {
    return mt_udpsendrcv(&to, buffer.data(), length, buffer.data(), size, timeout);
  }

  std::string buffer = std::string(64, '.');
  sockaddr_in to;
  int length;
  int size = 8;
};

}  // namespace

REAL_TEST(ClassicCall, TheReplyLandsInTheSharedBufferWithNoNul) {
  const LineServer server(
      [](mt::Stream& stream, std::string_view) { LineServer::echo(stream, "8 bytes\n"); });
  for (const MT_TCP_CONN_TYPE type : {MT_TCP_LONG, MT_TCP_LONG, MT_TCP_SHORT}) {
    Call call(server.address(), "hi\n");
    EXPECT_EQ(call.tcp_as(type), 0);
    EXPECT_EQ(call.size, 8);
    EXPECT_EQ(call.buffer.substr(0, 9), "8 bytes\n.");
  }
  EXPECT_EQ(server.connections, 2);
}

VIRTUAL_TEST(ClassicCall, TcpFailuresHaveTheirCodes) {
  const LineServer server([](mt::Stream& stream, std::string_view line) {
    if (line == "reset\n") reset(stream);
    if (line != "silent\n") LineServer::echo(stream, line == "part\n" ? "par" : line);
    if (line == "part\n") stream.close();
  });
  const auto expect = [](Call call, int code, int number, int size = 8) {
    EXPECT_CODE(call.tcp(1000), code, number);
    EXPECT_EQ(call.size, size);
  };
  expect({server.address(), "silent\n"}, -3, ETIME);
  expect({server.address(), "reset\n"}, -3, ECONNRESET);
  expect({ClosedPort().address(), "x\n"}, -4, ECONNREFUSED);
  const DeafListener deaf;
  expect({deaf.listener.local(), "x\n"}, -4, ETIME);
  expect({server.address(), "bad\n"}, -5, EBADMSG);
  expect({server.address(), "nine ...\n"}, -6, EMSGSIZE);
  expect({server.address(), "huge\n"}, -6, EMSGSIZE);
  expect({server.address(), "part\n"}, -7, ECONNRESET, 3);
}

VIRTUAL_TEST(ClassicCall, ASendThatTimesOutIsMinusTwo) {
  const mt::Listener never_reads = mt::listen(any_port()).value();
  Call call(never_reads.local(), "");
  EXPECT_CODE(mt_tcpsendrcv(&call.to, const_cast<char*>(flood().data()), static_cast<int>(flood().size()),
                            call.buffer.data(), call.size, 1000, line_length),
              -2, ETIME);
}

REAL_TEST(ClassicCall, BadArgumentsAreMinusTen) {
  Call call(any_port(), "x\n");
  char* bytes = call.buffer.data();
  EXPECT_EQ(mt_tcpsendrcv(nullptr, bytes, 1, bytes, call.size, 1, line_length), -10);
  EXPECT_EQ(mt_tcpsendrcv(&call.to, nullptr, 1, bytes, call.size, 1, line_length), -10);
  EXPECT_EQ(mt_tcpsendrcv(&call.to, bytes, -1, bytes, call.size, 1, line_length), -10);
  EXPECT_EQ(mt_tcpsendrcv(&call.to, bytes, 1, nullptr, call.size, 1, line_length), -10);
  EXPECT_EQ(mt_tcpsendrcv(&call.to, bytes, 1, bytes, call.size, 1, nullptr), -10);
  EXPECT_EQ(mt_tcpsendrcv_v2(&call.to, bytes, 1, nullptr, call.size, 1, line_length), -10);
  EXPECT_EQ(mt_udpsendrcv(&call.to, bytes, 1, nullptr, call.size, 1), -10);
  EXPECT_EQ(call.tcp_as(MT_TCP_BUTT), -10);
}

TEST(ClassicCall, BeforeInitThereIsNoSocket) {
  EXPECT_EQ(Call(any_port(), "x\n").tcp(), -1);
  EXPECT_EQ(Call(any_port(), "x").udp(), -1);
}

REAL_TEST(ClassicCall, V2AllocatesAReplyOfAnySize) {
  const LineServer server;
  std::string line = std::string(300'000, 'x') + "\n";
  sockaddr_in to = classic_address(server.address());
  void* reply = nullptr;
  int size = 0;
  ASSERT_EQ(mt_tcpsendrcv_v2(&to, line.data(), static_cast<int>(line.size()), &reply, size, -1, line_length),
            0);
  EXPECT_TRUE(std::string_view(static_cast<char*>(reply), static_cast<std::size_t>(size)) == line);
  std::free(reply);
}

REAL_TEST(ClassicCall, SendOnlyNeedsNoBufferAndLeavesNoReplyBehind) {
  const LineServer server;
  for (const MT_TCP_CONN_TYPE type : {MT_TCP_SHORT_SNDONLY, MT_TCP_LONG_SNDONLY}) {
    Call call(server.address(), "one way\n");
    EXPECT_EQ(
        mt_tcpsendrcv_ex(&call.to, call.buffer.data(), call.length, nullptr, nullptr, 60'000, nullptr, type),
        0);
  }
  Call call(server.address(), "mine\n");
  EXPECT_EQ(call.tcp(), 0);
  EXPECT_EQ(call.buffer.substr(0, 5), "mine\n");
  EXPECT_TRUE(eventually([&] { return server.lines.size() == 3; }));
}

VIRTUAL_TEST(ClassicCall, UdpHasItsCodes) {
  const DatagramServer server(
      [](mt::DatagramSocket& socket, const mt::Endpoint& from, std::string_view bytes) {
        if (bytes != "silent") DatagramServer::echo(socket, from, bytes);
      });
  Call call(server.address(), "ping");
  EXPECT_EQ(call.udp(), 0);
  EXPECT_EQ(call.size, 4);
  EXPECT_CODE(Call(server.address(), "nine ....").udp(), -6, EMSGSIZE);
  EXPECT_CODE(Call(server.address(), "silent").udp(0), -3, ETIME);
  EXPECT_EQ(server.senders.size(), 3);
}

VIRTUAL_TEST(ClassicCall, KeptConnectionsArePooledUnlessForcedOrDead) {
  const LineServer server([](mt::Stream& stream, std::string_view line) {
    LineServer::echo(stream, line);
    if (line == "q\n") mt::sleep(1s), stream.close();
  });
  sockaddr_in to = classic_address(server.address());
  const auto use = [&](const char* line, bool force) {
    int fd = -1;
    void* connection = mt_get_keep_conn(&to, &fd);
    std::array<char, 8> reply{};
    EXPECT_EQ(mt_connect(fd, reinterpret_cast<sockaddr*>(&to), sizeof to, 1000), 0);
    EXPECT_EQ(mt_write(fd, line, 2, 1000), 2);
    EXPECT_EQ(mt_read(fd, reply.data(), reply.size(), 1000), 2);
    mt_free_keep_conn(connection, force);
    return server.connections;
  };
  EXPECT_EQ(use("a\n", false), 1);
  EXPECT_EQ(use("b\n", true), 1);
  EXPECT_EQ(use("q\n", false), 2);
  mt_sleep(2000);
  EXPECT_EQ(use("c\n", false), 3);
  mt_free_keep_conn(nullptr, false);
}
