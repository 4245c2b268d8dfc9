#pragma once

// The gRPC client. The headers that protoc-gen-mt writes include it.

#include <micro_thread/client/backend_options.h>
#include <micro_thread/client/detail/option_keys.h>
#include <micro_thread/grpc/client_streams.h>
#include <micro_thread/grpc/detail/method.h>

namespace mt::detail::grpc {
class ChannelState;
struct Calls;
}  // namespace mt::detail::grpc

namespace mt::grpc {

/// The options of a gRPC client.
struct ClientOptions {
  /// The replicas' addresses, TLS, and the call policy.
  BackendOptions backend{};
  /// The `:authority` to send. Empty means each replica's name or address.
  std::string authority{};
  /// Metadata that is sent with every call.
  Metadata metadata{};
  /// The deadline of each unary call that is given none; the caller's own deadline can still be earlier. Zero
  /// leaves it to the caller's deadline, or is 30 s if there is none. Streams have no deadline by default.
  Duration timeout{};
  /// The largest reply message, after decompression.
  std::size_t max_receive = detail::grpc::default_message_limit;
  /// The largest request message.
  std::size_t max_send = detail::grpc::default_message_limit;
  /// Sends messages with gzip. Replies may come with it either way.
  bool gzip = false;
  /// A connection with calls is pinged after this much silence. Stock servers allow one ping in five minutes.
  Duration keepalive = std::chrono::seconds(310);
  /// A connection fails if a ping has no answer for this long.
  Duration keepalive_timeout = std::chrono::seconds(20);
  /// Functions around each call. The first is the outermost.
  std::vector<Interceptor> interceptors{};
};

/// The connections to one group of replicas, and its call policy. Copies share them, so the clients of
/// several services can. Calls that are under way when the last copy goes still finish.
///
/// It may be made anywhere. It then belongs to the first scheduler that calls it: use and destroy it there,
/// or after that has ended.
class Channel {
 public:
  /// The type of its options, for `App::client`.
  using Options = ClientOptions;

  /// Connects to nothing yet. Throws BadResult for a bad option.
  explicit Channel(ClientOptions options);
  /// To one address, such as "localhost:50051", without TLS.
  explicit Channel(std::string_view address);
  // A move copies, so no Channel is ever empty.
  Channel(const Channel&) = default;
  Channel& operator=(const Channel&) = default;

  /// Applies new options to later calls. Replicas that stay keep their connections. On failure nothing
  /// changes.
  Result<void> configure(ClientOptions options);
  /// The counters, and each replica's state. Call it on the client's scheduler.
  [[nodiscard]] BackendStats stats() const;

 private:
  friend struct detail::grpc::Calls;

  std::shared_ptr<detail::grpc::ChannelState> state_;
};

}  // namespace mt::grpc

template <>
mt::detail::OptionKeys mt::detail::option_keys(mt::grpc::ClientOptions& options);

namespace mt::detail::grpc {

/// What the generated clients call. Each is a `Channel` with a function for each method.
struct Calls {
  using Channel = mt::grpc::Channel;
  using Options = mt::grpc::CallOptions;

  [[nodiscard]] static ChannelState& state_of(const Channel& channel) noexcept { return *channel.state_; }

  [[nodiscard]] static Result<void> call(const Channel& channel, const Method& method, const Message& request,
                                         Message& response, Deadline deadline, const Options& options);
  /// `request` is null if the client streams.
  [[nodiscard]] static Result<std::unique_ptr<ClientStream>> open(const Channel& channel,
                                                                  const Method& method,
                                                                  const Message* request, Deadline deadline,
                                                                  const Options& options);

  template <class Response>
  [[nodiscard]] static Result<Response> unary(const Channel& channel, const Method& method,
                                              const Message& request, Deadline deadline,
                                              const Options& options) {
    Result<Response> response;
    if (auto done = call(channel, method, request, *response, deadline, options); !done)
      response = done.error();
    return response;
  }
  /// `Handle` is a ClientReader, a ClientWriter or a ClientReaderWriter.
  template <class Handle>
  [[nodiscard]] static Result<Handle> stream(const Channel& channel, const Method& method,
                                             const Message* request, Deadline deadline,
                                             const Options& options) {
    Result<std::unique_ptr<ClientStream>> opened = open(channel, method, request, deadline, options);
    if (!opened) return opened.error();
    return Handle(std::move(*opened));
  }
};

}  // namespace mt::detail::grpc
