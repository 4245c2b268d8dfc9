#pragma once

// The HTTP client. Link `MicroThread::http` (pkg-config `mt-http`).

#include <micro_thread/client/backend_options.h>
#include <micro_thread/client/detail/option_keys.h>
#include <micro_thread/http/message.h>

namespace mt::detail::http {
struct SharedClient;
}

namespace mt::http {

/// When a client speaks HTTP/2 and not HTTP/1.1.
enum class Http2 : std::uint8_t {
  when_offered,     ///< To an https server that agrees to it in the handshake.
  prior_knowledge,  ///< Also to every http server that is not behind a proxy. One without it fails the call.
  never,            ///< Always HTTP/1.1.
};

/// The options of an HTTP client.
struct ClientOptions {
  /// The base URL, such as `https://api.example.com/v2`. Calls give paths, which are added to it. Without
  /// this and `backend.addresses`, they give whole URLs.
  std::string url{};
  /// Headers that are sent with every request.
  HttpFields headers{};
  /// The deadline of each call that is given none; the caller's own deadline can still be earlier. Zero
  /// leaves it to the caller's deadline, or is 30 s if there is none. For a streamed body it bounds each wait
  /// instead, and zero is 30 s.
  Duration timeout{};
  /// The largest body that is returned whole, after decompression.
  std::size_t max_response = std::size_t{16} << 20U;
  /// The most redirects that a call follows; one that meets more fails. 0 returns a redirect as any other
  /// response.
  std::size_t max_redirects = 10;
  /// Asks for gzip and decompresses it, unless the request has an Accept-Encoding or a Range.
  bool gzip = true;
  /// `http://[USER:PASSWORD@]HOST:PORT`, or "none". Empty follows `http_proxy`, `https_proxy` and `no_proxy`,
  /// except to loopback and to `backend.addresses`.
  std::string proxy{};
  /// A connection that is idle this long is closed.
  Duration idle_timeout = std::chrono::seconds(50);
  /// The most idle connections to all hosts together. It never keeps more than half of `ulimit -n`.
  std::size_t max_idle = 4096;
  /// When to speak HTTP/2.
  Http2 http2 = Http2::when_offered;
  /// The call policy and TLS. The replicas are `addresses` if it has any, and else those of the URL's host.
  /// `max_in_flight` bounds the requests to one replica or host, and so the connections. `connections` bounds
  /// those too, if it is more than 1.
  BackendOptions backend{};
};

/// Calls HTTP servers over pooled connections. Any status is a response, not an Error. One deadline spans a
/// call's lookup, handshake, tries, redirects and body. Copies share the connections. Calls that are under
/// way when the last copy goes still finish.
///
/// It may be made anywhere. It then belongs to the first scheduler that calls it: use and destroy it there,
/// or after that has ended.
class Client {
 public:
  /// The type of its options, for `App::client`.
  using Options = ClientOptions;

  /// Connects to nothing yet. Throws BadResult for a bad option.
  explicit Client(ClientOptions options = {});
  /// With `url` as its base URL, and the default options.
  explicit Client(std::string_view url);
  // A move copies, so no Client is ever empty.
  Client(const Client&) = default;
  Client& operator=(const Client&) = default;

  /// Sends a GET to a whole URL, or to a path under the base URL.
  [[nodiscard]] Result<Response> get(std::string_view url, Deadline deadline = {}) const;
  /// Sends a POST.
  [[nodiscard]] Result<Response> post(std::string_view url, std::string_view content_type,
                                      std::string_view body, Deadline deadline = {}) const;
  /// Sends any request, and returns the whole response.
  [[nodiscard]] Result<Response> send(const Request& request, Deadline deadline = {}) const;
  /// Returns once the response's head has come, and leaves its body to be read.
  [[nodiscard]] Result<StreamedResponse> open(const Request& request, Deadline deadline = {}) const;

  /// Applies new options to later calls. Replicas that stay keep their connections. On failure nothing
  /// changes.
  Result<void> configure(ClientOptions options);
  /// The counters of the calls to its base URL or its replicas. Call it on the client's scheduler.
  [[nodiscard]] BackendStats stats() const;

 private:
  std::shared_ptr<detail::http::SharedClient> shared_;
};

/// `Client::get` on the scheduler's own client, which has the default options.
[[nodiscard]] Result<Response> get(std::string_view url, Deadline deadline = {});
/// `Client::post` on the scheduler's own client.
[[nodiscard]] Result<Response> post(std::string_view url, std::string_view content_type,
                                    std::string_view body, Deadline deadline = {});
/// `Client::send` on the scheduler's own client.
[[nodiscard]] Result<Response> send(const Request& request, Deadline deadline = {});
/// `Client::open` on the scheduler's own client.
[[nodiscard]] Result<StreamedResponse> open(const Request& request, Deadline deadline = {});

}  // namespace mt::http

template <>
mt::detail::OptionKeys mt::detail::option_keys(mt::http::ClientOptions& options);
