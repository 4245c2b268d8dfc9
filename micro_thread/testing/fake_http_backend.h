#pragma once

#include <micro_thread/http/fields.h>
#include <micro_thread/testing/fake_backend.h>

namespace mt::test {

/// What a FakeHttpBackend does with one request. `{}` answers 200 with no body, at once.
struct HttpReply {
  /// The response's status.
  int status = 200;
  /// Content-Length is added, unless this has it or a Transfer-Encoding.
  HttpFields headers{};
  /// The response's body.
  std::string body{};
  /// If set, these bytes are sent in place of the three above.
  std::optional<std::string> raw{};
  /// Delays, drops, duplicates, dribbles or resets it.
  Step step{};
  /// Closes the connection afterwards, and gives no warning of that.
  bool close = false;
};

/// A request that a FakeHttpBackend got.
struct ReceivedRequest {
  std::string method;      ///< Such as "GET".
  std::string target;      ///< The path and the query.
  HttpFields headers;      ///< In their order.
  std::string body;        ///< With any chunking undone.
  std::size_t connection;  ///< They are numbered from 0.

  /// The first header of that name, in any case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const noexcept;
};

/// A scripted HTTP/1.1 server on loopback, served by the scheduler that made it, and so on its virtual time.
/// Its requests take the script's replies in the order of their arrival.
class FakeHttpBackend {
 public:
  /// Answers the requests after the script's last, and may wait. An exception ends the process. Null gives
  /// `{}`.
  using Responder = std::function<HttpReply(const ReceivedRequest& request)>;

  /// Starts the server. Throws BadResult outside a scheduler.
  [[nodiscard]] static FakeHttpBackend start(std::vector<HttpReply> script = {}, Responder respond = {});

  FakeHttpBackend(FakeHttpBackend&& other) noexcept;
  FakeHttpBackend& operator=(FakeHttpBackend&& other) noexcept;
  /// Closes its sockets, and waits for its micro-threads.
  ~FakeHttpBackend();

  /// Where it listens.
  [[nodiscard]] const Endpoint& address() const noexcept;
  /// Such as `http://127.0.0.1:41234`, with `path` after it.
  [[nodiscard]] std::string url(std::string_view path = {}) const;
  /// All that have come whole so far, in order. A malformed one only gets a 400.
  [[nodiscard]] const std::vector<ReceivedRequest>& requests() const noexcept;
  /// How many it has accepted.
  [[nodiscard]] std::size_t connections() const noexcept;

 private:
  class Server;
  explicit FakeHttpBackend(std::unique_ptr<Server> server) noexcept;

  std::unique_ptr<Server> server_;
};

}  // namespace mt::test
