#include <micro_thread/http/internal/route.h>

#include <micro_thread/client/internal/dialer.h>
#include <micro_thread/http/internal/pools.h>
#include <micro_thread/http/internal/response_decoder.h>
#include <micro_thread/net/internal/address_text.h>

#ifdef MT_HAVE_TLS
#include <micro_thread/tls/client.h>
#endif
#ifdef MT_HAVE_HTTP2
#include <micro_thread/http/internal/http2/http2_connection.h>
#endif

namespace mt::detail::http {
namespace {

using Http2Starter = Result<boost::intrusive_ptr<SharedConnection>> (*)(Stream, Pool&, Duration, Deadline);
#ifdef MT_HAVE_HTTP2
constexpr std::optional<Http2Starter> start_http2 = Http2Connection::start;
#else
constexpr std::optional<Http2Starter> start_http2;
#endif

constexpr const char* tunnel_step = "tunnel through the proxy";

Error tunnel_refusal(int status) {
  const Error error = status == 407 ? Error(std::errc::permission_denied, tunnel_step)
                                    : Error(std::errc::connection_refused, tunnel_step);
  return error.with_peer_message(std::to_string(status).append(" ").append(reason_phrase(status)));
}

Result<void> open_tunnel(Stream& stream, const Route& route, Deadline deadline) {
  std::string request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", route.origin.address());
  if (!route.proxy->credentials.empty())
    request.append("Proxy-Authorization: ").append(route.proxy->credentials).append("\r\n");
  if (auto sent = stream.write_all(request.append("\r\n"), deadline); !sent) return sent;

  ResponseDecoder decoder(Parser::Kind::bodiless_response, false);
  Head head;
  std::string input;
  for (std::array<char, 1024> room{}; true;) {
    const Result<std::size_t> received = stream.read_some(room, deadline);
    if (!received) return received.error();
    if (*received == 0) return Error(Errc::end_of_stream, tunnel_step);
    std::string_view rest = input.append(room.data(), *received);
    const Result<bool> is_whole = decoder.read_head(rest, head);
    if (!is_whole) return is_whole.error();
    input.erase(0, input.size() - rest.size());
    if (*is_whole) break;
  }
  if (head.status >= 300) return tunnel_refusal(head.status);
  // In TLS the client speaks first.
  if (!input.empty())
    return Error(Errc::bad_frame, tunnel_step).with_reason("the proxy sent more than a head");
  return {};
}

Result<void> start_tls(Stream& stream, const Route& route, Pools& pools, bool offers_http2,
                       Deadline deadline) {
#ifdef MT_HAVE_TLS
  if (!route.tls && !pools.default_tls) {
    const Result<mt::tls::Client> made = mt::tls::Client::create();
    if (!made) return made.error();
    pools.default_tls = *made;
  }
#endif
  Dialer::Options options{.host = route.origin.host, .tls = route.tls ? route.tls : pools.default_tls};
  if (offers_http2) options.alpn.emplace_back("h2");
  options.alpn.emplace_back("http/1.1");
  if (auto shaken = Dialer(std::move(options)).start_tls(stream, deadline); !shaken) return shaken;
  const std::string& agreed = stream.tls()->alpn;
  if (!agreed.empty() && agreed != "http/1.1" && !(offers_http2 && agreed == "h2"))
    return Error(std::errc::protocol_not_supported, "handshake").with_reason("ALPN chose no HTTP/1.1");
  return {};
}

bool lacks_descriptors(const Error& error) noexcept {
  return error == std::errc::too_many_files_open || error == std::errc::too_many_files_open_in_system;
}

}  // namespace

bool can_speak_http2() noexcept { return start_http2.has_value(); }

Pool::Expectation Route::expectation() const noexcept {
  using enum mt::http::Http2;
  if (http2 == never || !can_speak_http2()) return Pool::Expectation::http1;
  if (origin.is_tls) return Pool::Expectation::either;
  return http2 == prior_knowledge && !proxy ? Pool::Expectation::http2 : Pool::Expectation::http1;
}

Result<void> check_scheme([[maybe_unused]] const Origin& origin) noexcept {
#ifndef MT_HAVE_TLS
  if (origin.is_tls) {
    return Error(std::errc::protocol_not_supported, "call")
        .with_reason("https needs libmt-tls, and this build has none: install OpenSSL 3 and build again");
  }
#endif
  return {};
}

Result<void> dial(const Route& route, std::span<const Endpoint> addresses, Deadline deadline, Lease& lease,
                  const char*& step) {
  step = route.proxy ? "connect to the proxy" : "connect";
  Pool& pool = lease.pool();
  const Epoch epoch = pool.epoch();
  const Dialer dialer({.user_timeout = route.user_timeout});
  Result<Stream> stream = dialer.dial(addresses, deadline);
  while (!stream && lacks_descriptors(stream.error()) && pool.pools().free_descriptor(deadline))
    stream = dialer.dial(addresses, deadline);
  if (!stream) return route.proxy ? stream.error().with_step(step) : stream.error();

  if (route.origin.is_tls && route.proxy) {
    step = tunnel_step;
    if (const Result<void> opened = open_tunnel(*stream, route, deadline); !opened)
      return opened.error().with_step(step).with_peer(route.proxy->origin.address()).with_sent(false);
  }
  const bool offers_http2 = route.expectation() != Pool::Expectation::http1 && !pool.refuses_http2();
  if (route.origin.is_tls) {
    step = "handshake";
    if (const Result<void> secured = start_tls(*stream, route, pool.pools(), offers_http2, deadline);
        !secured)
      return secured.error().with_step(step).with_peer(route.origin.address()).with_sent(false);
  }
  if (!offers_http2 || (route.origin.is_tls && stream->tls()->alpn != "h2")) {
    lease.adopt(std::move(*stream), epoch);
    return {};
  }
  step = "start HTTP/2";
  const auto shared = (*start_http2)(std::move(*stream), pool, route.user_timeout, deadline);
  if (!shared) return shared.error().with_step(step).with_peer(route.origin.address()).with_sent(false);
  lease.adopt(**shared, epoch);
  return {};
}

}  // namespace mt::detail::http
