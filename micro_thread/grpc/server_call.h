#pragma once

#include <micro_thread/grpc/detail/messages.h>
#include <micro_thread/grpc/metadata.h>
#include <micro_thread/net/endpoint.h>
#include <micro_thread/net/tls_info.h>

#include <memory>

namespace mt::grpc {

/// What a handler can learn of its call, and add to its reply. It lasts until the handler returns. Use it on
/// the handler's worker.
class ServerCall {
 public:
  ServerCall(const ServerCall&) = delete;
  ServerCall& operator=(const ServerCall&) = delete;

  /// The method's path, such as "/shop.Catalog/Get".
  [[nodiscard]] virtual std::string_view method() const noexcept = 0;
  /// The client's address.
  [[nodiscard]] virtual const Endpoint& peer() const noexcept = 0;
  /// The connection's TLS facts, with the client's identity if `tls.client_ca` is set. Null on a plain
  /// connection.
  [[nodiscard]] virtual const std::shared_ptr<const TlsInfo>& tls() const noexcept = 0;
  /// The client's metadata, as the middleware left it.
  [[nodiscard]] virtual const Metadata& metadata() = 0;

  /// Adds metadata that leaves before the first message. Throws BadResult for a pair that Metadata does not
  /// allow, or if the headers have left.
  virtual void add_header(std::string_view name, std::string_view value) = 0;
  /// Sends the headers now, so that the client need not wait for the first message.
  virtual void send_headers() = 0;
  /// Adds metadata that leaves with the status. Throws as `add_header` does.
  virtual void add_trailer(std::string_view name, std::string_view value) = 0;
  /// Adds a message, such as a `google.rpc.BadRequest`, to the status if the call fails.
  virtual void add_detail(const google::protobuf::MessageLite& detail) = 0;

  /// Whether later messages are sent with gzip, if the client accepts that. `grpc.gzip` is the default.
  virtual void set_compression(bool is_on) noexcept = 0;
  /// Whether the latest request message came compressed.
  [[nodiscard]] virtual bool was_compressed() const noexcept = 0;

 protected:
  ServerCall() = default;
  ~ServerCall() = default;
};

/// The call that the caller handles, or that its parent does. Throws BadResult if there is none.
[[nodiscard]] ServerCall& this_call();

}  // namespace mt::grpc

namespace mt::detail::grpc {

/// A call as the generated code sees it.
class ServerStream : public mt::grpc::ServerCall {
 public:
  /// Fails with `Errc::end_of_stream` after the client's last message.
  [[nodiscard]] virtual Result<void> read(Message& into) = 0;
  /// Succeeds once `read` has reached the clean end, and else gives why it has not.
  [[nodiscard]] virtual Result<void> read_status() const = 0;
  /// For a method whose server streams.
  [[nodiscard]] virtual Result<void> write(const Message& message) = 0;
  /// For any other: its one message, which leaves once the middleware has returned.
  [[nodiscard]] virtual Result<void> reply(const Message& message) = 0;

 protected:
  ServerStream() = default;
  ~ServerStream() = default;
};

/// Makes `call` what `this_call` gives, in the caller and its children, while it lives.
class [[nodiscard]] CallScope {
 public:
  explicit CallScope(mt::grpc::ServerCall& call);
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope();

 private:
  mt::grpc::ServerCall*& slot_;
};

}  // namespace mt::detail::grpc
