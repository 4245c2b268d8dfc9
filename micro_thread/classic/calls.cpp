#include <micro_thread/classic/internal/convert.h>
#include <micro_thread/classic/mt_api.h>
#include <micro_thread/client/internal/exchange.h>
#include <micro_thread/client/internal/lease.h>

#include <cstdlib>

namespace NS_MICRO_THREAD {
namespace {

using mt::Errc;
using mt::detail::FrameBuffer;

enum Code : std::int8_t {
  ok = 0,
  no_socket = -1,
  send_failed = -2,
  receive_failed = -3,
  connect_failed = -4,
  rejected = -5,
  does_not_fit = -6,
  peer_closed = -7,
  bad_argument = -10,
  out_of_memory = -11,
};

Code code_of(const mt::Error& error) noexcept {
  mt::detail::set_errno(error);
  if (error == Errc::bad_frame) return rejected;
  if (error == Errc::too_large) return does_not_fit;
  if (error == Errc::end_of_stream) return peer_closed;
  if (error.step() == "socket") return no_socket;
  if (error.step() == "send") return send_failed;
  return error.step() == "recv" ? receive_failed : connect_failed;
}

Code fail(Code code, int number) noexcept {
  errno = number;
  return code;
}

/// Checks the arguments that all calls have, and runs `call(peer, request, deadline)`.
template <class Call>
int with_request(const sockaddr_in* dst, const void* pkg, int len, int timeout, bool rest_is_valid,
                 Call call) try {
  if (dst == nullptr || pkg == nullptr || len < 0 || !rest_is_valid) return fail(bad_argument, EINVAL);
  // With a timeout of 0 the request must still leave.
  return call(mt::Endpoint(*dst),
              std::string_view(static_cast<const char*>(pkg), static_cast<std::size_t>(len)),
              mt::detail::deadline_from_ms(timeout == 0 ? 1 : timeout));
} catch (const std::bad_alloc&) {
  return fail(out_of_memory, ENOMEM);
}

mt::Framing framing_of(MtFuncTcpMsgLen checker) {
  return mt::framing::custom([checker](std::string_view bytes) {
    return checker(const_cast<char*>(bytes.data()), static_cast<int>(bytes.size()));
  });
}

Code finish(const mt::Result<std::size_t>& length, const FrameBuffer& reply, int& size) noexcept {
  const Code code = length ? ok : code_of(length.error());
  if (code == ok) size = static_cast<int>(*length);
  if (code == peer_closed) size = static_cast<int>(reply.pending().size());
  return code;
}

/// Gives the caller the reply in memory from `malloc`.
Code hand_out(const mt::Result<std::size_t>& length, const FrameBuffer& reply, void*& buf,
              int& size) noexcept {
  if (length) {
    void* copy = std::malloc(*length);
    if (copy == nullptr) return fail(out_of_memory, ENOMEM);
    reply.pending().copy(static_cast<char*>(copy), *length);
    buf = copy;
  }
  return finish(length, reply, size);
}

/// An exchange that F-Stack's kind of checker judges.
mt::Result<std::size_t> checked_exchange(const mt::Endpoint& peer, std::string_view request,
                                         FrameBuffer& reply, mt::Deadline deadline,
                                         const mt::TcpOptions& options, MtFuncTcpMsgChecker checker,
                                         void* ctx) {
  bool len_detected = false;
  const auto check = [&](std::string_view bytes, bool closed) {
    return checker(const_cast<char*>(bytes.data()), static_cast<int>(bytes.size()), closed, ctx,
                   len_detected);
  };
  const mt::Framing framing = mt::framing::custom([&](std::string_view bytes) {
    const int length = check(bytes, false);
    return std::cmp_greater(length, bytes.size()) && !len_detected ? 0 : length;
  });
  mt::Result<std::size_t> length = mt::detail::tcp_exchange(peer, request, framing, reply, deadline, options);
  const std::string_view bytes = reply.pending();
  if (length && *length != bytes.size()) return mt::Error(Errc::bad_frame, "recv");
  if (length.failed_with(Errc::end_of_stream)) {
    const int accepted = check(bytes.empty() ? std::string_view("") : bytes, true);  // Never a null pointer.
    if (accepted > 0 && std::cmp_equal(accepted, bytes.size())) return bytes.size();
  }
  return length;
}

struct KeptConnection {
  mt::Endpoint peer;
  mt::UniqueFd fd;
};

}  // namespace

int mt_udpsendrcv(sockaddr_in* dst, void* pkg, int len, void* buf, int& size, int timeout) {
  return with_request(
      dst, pkg, len, timeout, buf != nullptr && size > 0, [&](const auto& peer, auto request, auto deadline) {
        const std::span reply(static_cast<char*>(buf), static_cast<std::size_t>(size));
        const Code code = finish(mt::detail::udp_exchange(peer, request, reply, deadline), {}, size);
        return code == connect_failed ? send_failed : code;
      });
}

int mt_tcpsendrcv(sockaddr_in* dst, void* pkg, int len, void* buf, int& size, int timeout,
                  MtFuncTcpMsgLen checker) {
  return mt_tcpsendrcv_ex(dst, pkg, len, buf, &size, timeout, checker, MT_TCP_LONG);
}

int mt_tcpsendrcv_ex(sockaddr_in* dst, void* pkg, int len, void* buf, int* size, int timeout,
                     MtFuncTcpMsgLen checker, MT_TCP_CONN_TYPE type) {
  const mt::TcpOptions options{.pooled = type == MT_TCP_LONG || type == MT_TCP_LONG_SNDONLY};
  if (type == MT_TCP_SHORT_SNDONLY || type == MT_TCP_LONG_SNDONLY) {
    return with_request(dst, pkg, len, timeout, true, [&](const auto& peer, auto request, auto deadline) {
      const mt::Result<void> sent = mt::tcp_send(peer, request, deadline, options);
      return sent ? ok : code_of(sent.error());
    });
  }
  const bool valid = (type == MT_TCP_SHORT || type == MT_TCP_LONG) && buf != nullptr && size != nullptr &&
                     *size > 0 && checker != nullptr;
  return with_request(dst, pkg, len, timeout, valid, [&](const auto& peer, auto request, auto deadline) {
    // Straight into the caller's buffer: checkers rely on what it was filled with, such as a final NUL.
    const auto capacity = static_cast<std::size_t>(*size);
    FrameBuffer reply({static_cast<char*>(buf), capacity});
    const mt::Framing framing = framing_of(checker).with_limit(capacity);
    return finish(mt::detail::tcp_exchange(peer, request, framing, reply, deadline, options), reply, *size);
  });
}

int mt_tcpsendrcv_v2(sockaddr_in* dst, void* pkg, int len, void** buf, int& size, int timeout,
                     MtFuncTcpMsgLen checker) {
  return with_request(dst, pkg, len, timeout, buf != nullptr && checker != nullptr,
                      [&](const auto& peer, auto request, auto deadline) {
                        FrameBuffer reply;
                        const auto length =
                            mt::detail::tcp_exchange(peer, request, framing_of(checker), reply, deadline, {});
                        return hand_out(length, reply, *buf, size);
                      });
}

int mt_tcpsendrcv(sockaddr_in* dst, void* pkg, int len, void*& buf, int& size, int timeout,
                  MtFuncTcpMsgChecker checker, void* ctx, bool keep) {
  return mt_tcpsendrcv_ex(dst, pkg, len, buf, size, timeout, checker, ctx, MT_TCP_LONG, keep);
}

int mt_tcpsendrcv_ex(sockaddr_in* dst, void* pkg, int len, void*& buf, int& size, int timeout,
                     MtFuncTcpMsgChecker checker, void* ctx, MT_TCP_CONN_TYPE type, bool keep) {
  if (type != MT_TCP_SHORT && type != MT_TCP_LONG)
    return mt_tcpsendrcv_ex(dst, pkg, len, nullptr, nullptr, timeout, nullptr, type);
  return with_request(
      dst, pkg, len, timeout, checker != nullptr, [&](const auto& peer, auto request, auto deadline) {
        FrameBuffer reply;
        reply.expect(static_cast<std::size_t>(std::max(size, 0)));
        const auto length =
            checked_exchange(peer, request, reply, deadline, {.pooled = type == MT_TCP_LONG}, checker, ctx);
        return keep ? hand_out(length, reply, buf, size) : finish(length, reply, size);
      });
}

void* mt_get_keep_conn(sockaddr_in* dst, int* sock) {
  if (dst == nullptr || sock == nullptr) return nullptr;
  const mt::Endpoint peer(*dst);
  mt::Result<mt::UniqueFd> fd = mt::detail::lend_descriptor(peer);
  if (!fd) {
    mt::detail::set_errno(fd.error());
    return nullptr;
  }
  *sock = fd->get();
  return new KeptConnection{peer, std::move(*fd)};
}

void mt_free_keep_conn(void* conn, bool force) {
  const std::unique_ptr<KeptConnection> kept(static_cast<KeptConnection*>(conn));
  if (kept != nullptr && !force) mt::detail::take_back_descriptor(kept->peer, std::move(kept->fd));
}

}  // namespace NS_MICRO_THREAD
