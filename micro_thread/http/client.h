#pragma once

// The HTTP client. Link `MicroThread::http` (pkg-config `mt-http`).

#include <micro_thread/client/backend_options.h>
#include <micro_thread/client/detail/option_keys.h>
#include <micro_thread/http/message.h>

namespace mt::detail::http {
class ClientState;
}

namespace mt::http {

/// When a client speaks HTTP/2 and not HTTP/1.1.
enum class Http2 : std::uint8_t {
  when_offered,     ///< To an https server that agrees to it in the handshake.
  prior_knowledge,  ///< Also to every http server, unless a proxy is in between. One that cannot fails the
                    ///< call.
  never,
};

struct ClientOptions {
  /// The base URL, such as `https://api.example.com/v2`. Calls give paths, which are added to it. Without
  /// this and `backend.addresses`, they give whole URLs.
  std::string url{};
  /// For every request.
  HttpFields headers{};
  /// For a call that is given no deadline. Where a body is streamed, it bounds each wait instead.
  Duration timeout = std::chrono::seconds(30);
  /// For a body that is returned whole, after decompression.
  std::size_t max_response = std::size_t{16} << 20U;
  /// A call that meets more fails. 0 returns a redirect as any other response.
  std::size_t max_redirects = 10;
  /// Asks for gzip and decompresses it, unless the request has an Accept-Encoding or a Range.
  bool gzip = true;
  /// `http://[USER:PASSWORD@]HOST:PORT`, or "none". Empty follows `http_proxy`, `https_proxy` and `no_proxy`,
  /// except to loopback and to `backend.addresses`.
  std::string proxy{};
  /// A connection that is idle this long is closed.
  Duration idle_timeout = std::chrono::seconds(50);
  /// Idle connections to all hosts together, and never more than half of `ulimit -n`.
  std::size_t max_idle = 4096;
  Http2 http2 = Http2::when_offered;
  /// The call policy and TLS. The replicas are `addresses` if it has any, and else those of the URL's host.
  /// `max_in_flight` bounds the requests to one replica or host, and so the connections. `connections` bounds
  /// those too, if it is more than 1.
  BackendOptions backend{};
};

/// Calls HTTP servers over pooled connections. Any status is a response, not an Error. One deadline spans a
/// call's lookup, handshake, tries, redirects and body.
///
/// It may be made anywhere. It then belongs to the first scheduler that calls it: use and destroy it there,
/// or after that has ended.
class Client {
 public:
  using Options = ClientOptions;

  /// Connects to nothing yet. Throws BadResult for a bad option.
  explicit Client(ClientOptions options = {});
  Client(Client&& other) noexcept;
  Client& operator=(Client other) noexcept;
  /// Calls that are under way finish.
  ~Client();

  [[nodiscard]] Result<Response> get(std::string_view url, Deadline deadline = {}) const;
  [[nodiscard]] Result<Response> post(std::string_view url, std::string_view content_type,
                                      std::string_view body, Deadline deadline = {}) const;
  /// Any request.
  [[nodiscard]] Result<Response> send(const Request& request, Deadline deadline = {}) const;
  /// Returns once the response's head has come, and leaves its body to be read.
  [[nodiscard]] Result<StreamedResponse> open(const Request& request, Deadline deadline = {}) const;

  /// For later calls. Replicas that stay keep their connections. On failure nothing changes.
  Result<void> configure(ClientOptions options);
  /// Of the calls to its base URL or its replicas. Ask on its scheduler.
  [[nodiscard]] BackendStats stats() const;

 private:
  detail::http::ClientState* state_;
};

/// The same calls, on a client with the default options that each scheduler has.
[[nodiscard]] Result<Response> get(std::string_view url, Deadline deadline = {});
[[nodiscard]] Result<Response> post(std::string_view url, std::string_view content_type,
                                    std::string_view body, Deadline deadline = {});
[[nodiscard]] Result<Response> send(const Request& request, Deadline deadline = {});
[[nodiscard]] Result<StreamedResponse> open(const Request& request, Deadline deadline = {});

}  // namespace mt::http

template <>
mt::detail::OptionKeys mt::detail::option_keys(mt::http::ClientOptions& options);
