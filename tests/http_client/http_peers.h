#pragma once

// What the HTTP client's tests share.

#include <micro_thread/http/client.h>
#include <micro_thread/http/detail/gzip.h>

#include <list>

#include "support/peers.h"

namespace http = mt::http;
using mt::test::FakeHttpBackend;
using mt::test::HttpReply;
using mt::test::ReceivedRequest;
using testing::Not;
using testing::SizeIs;
using Writer = http::BodyWriter;

/// Such as "200 hello", or the error.
inline std::string summary(const mt::Result<http::Response>& response) {
  return response ? fmt::format("{} {}", response->status, response->body) : outcome(response);
}

inline HttpReply echo_target(const ReceivedRequest& request) { return {.body = request.target}; }
inline HttpReply redirect(int status, std::string location) {
  return {.status = status, .headers = {{"Location", std::move(location)}}, .body = "moved"};
}

inline std::string gzipped(std::string_view text) {
  std::string bytes;
  mt::detail::http::Deflater().write(text, true, bytes);
  return bytes;
}

inline mt::Result<std::string> read_all(const http::BodyReader& body) {
  std::string whole;
  const mt::Result<void> copied = body.copy_to([&](std::string_view piece) {
    whole += piece;
    return mt::Result<void>();
  });
  return copied.map([&] { return whole; });
}

/// Reads no further than the end of the head. Empty if the connection ends first.
inline std::string read_head(mt::Stream& stream) {
  std::string head;
  for (char byte = 0; !head.ends_with("\r\n\r\n"); head += byte) {
    if (stream.read_some({&byte, 1}).value_or(0) == 0) return {};
  }
  return head;
}

/// Gives each connection to a function, and closes it when that returns.
class RawServer {
 public:
  explicit RawServer(std::function<void(mt::Stream& stream)> serve, const mt::Endpoint& address = any_port())
      : serve_(std::move(serve)), listener_(mt::listen(address).value()) {
    const auto accept = [this] {
      while (mt::Result<mt::Stream> stream = listener_.accept()) {
        ++connections;
        tasks_.spawn([this, own = std::move(*stream)]() mutable { serve_(own); }).value();
      }
    };
    tasks_.spawn(accept).value();
  }

  [[nodiscard]] mt::Endpoint address() const { return listener_.local(); }
  [[nodiscard]] std::string url(std::string_view path = {}) const {
    return fmt::format("http://{}{}", address(), path);
  }

  int connections = 0;

 protected:
  /// For a derived class whose members the function uses.
  void stop() { tasks_.cancel_and_join(); }

 private:
  std::function<void(mt::Stream&)> serve_;
  mt::Listener listener_;
  mt::TaskSet tasks_;
};

/// Serves HTTP/2 on `stream`, and sends each request to an HTTP/1.1 `backend` on a connection of its own.
void pass_http2_on(mt::Stream& stream, const mt::Endpoint& backend);

/// One of the ways in which a client can call a server.
class Way {
 public:
  /// With `front`, the client speaks HTTP/2 to that, in place of the server.
  explicit Way(bool its_base_url, decltype(&pass_http2_on) front = nullptr)
      : has_base_url(its_base_url), front_(front) {}

  [[nodiscard]] bool is_http2() const { return front_ != nullptr; }
  [[nodiscard]] std::string lead_to(const std::string& base) {
    if (!is_http2()) return base;
    const mt::Endpoint server = mt::Endpoint::parse(base.substr(base.rfind('/') + 1)).value();
    return fronts_.emplace_back([this, server](mt::Stream& stream) { front_(stream, server); }).url();
  }

  bool has_base_url;

 private:
  decltype(&pass_http2_on) front_;
  std::list<RawServer> fronts_;
};

/// A client for `base`: under the call policy, or calling whole URLs. Most rules hold for both.
class Caller {
 public:
  Caller(bool has_base_url, const std::string& base, http::ClientOptions options = {})
      : prefix_(has_base_url ? "" : base), client_((options.url = has_base_url ? base : "", options)) {}
  Caller(Way& way, const std::string& base, http::ClientOptions options = {})
      : Caller(
            way.has_base_url, way.lead_to(base),
            (options.http2 = way.is_http2() ? http::Http2::prior_knowledge : http::Http2::never, options)) {}

  [[nodiscard]] mt::Result<http::Response> get(std::string_view path, mt::Deadline deadline = {}) const {
    return client_.get(prefix_ + std::string(path), deadline);
  }
  [[nodiscard]] mt::Result<http::Response> send(http::Request request, mt::Deadline deadline = {}) const {
    request.url.insert(0, prefix_);
    return client_.send(request, deadline);
  }
  [[nodiscard]] mt::Result<http::StreamedResponse> open(http::Request request,
                                                        mt::Deadline deadline = {}) const {
    request.url.insert(0, prefix_);
    return client_.open(request, deadline);
  }

 private:
  std::string prefix_;
  http::Client client_;
};

/// Its body runs for both kinds of Caller, with `has_base_url` set. `kind` is MT_TEST, VIRTUAL_TEST or
/// REAL_TEST.
#define BOTH_CALLERS(kind, suite, name)                             \
  static void suite##_##name##_for(bool has_base_url);              \
  kind(suite, name##WithABaseUrl) { suite##_##name##_for(true); }   \
  kind(suite, name##WithWholeUrls) { suite##_##name##_for(false); } \
  static void suite##_##name##_for(bool has_base_url)

#ifdef MT_HAVE_HTTP2
#define OVER_HTTP2(...) __VA_ARGS__
#else
#define OVER_HTTP2(...)
#endif

/// The same in both versions of HTTP, with `way` set.
#define EVERY_WAY(kind, suite, name)                                                                         \
  static void suite##_##name##_in(Way&& way);                                                                \
  OVER_HTTP2(                                                                                                \
      BOTH_CALLERS(kind, suite, name##OverHttp2) { suite##_##name##_in(Way(has_base_url, pass_http2_on)); }) \
  BOTH_CALLERS(kind, suite, name) { suite##_##name##_in(Way(has_base_url)); }                                \
  static void suite##_##name##_in(Way&& way)
