#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/function_ref.h>
#include <micro_thread/grpc/detail/details.h>
#include <micro_thread/grpc/metadata.h>

#include <functional>

namespace mt::grpc {

/// What a server sent beside its messages and its status.
struct ReplyInfo {
  /// The metadata that came before the first message.
  Metadata headers{};
  /// The metadata that came with the status.
  Metadata trailers{};
  /// A serialized `google.rpc.Status`; empty if the server sent none.
  std::string details{};
  /// Whether the latest message came compressed.
  bool was_compressed = false;

  /// The first of the status's details that is a `T`, such as `google::rpc::RetryInfo`.
  template <class T>
  [[nodiscard]] std::optional<T> detail() const {
    T found;
    if (!mt::detail::grpc::find_detail(details, found)) return std::nullopt;
    return found;
  }
};

/// The options of one gRPC call.
struct CallOptions {
  /// Sent after the client's own metadata.
  Metadata metadata{};
  /// Whether it may be carried out twice, and so be retried and hedged. Unless this says otherwise, a method
  /// with an `idempotency_level` in its .proto file may. A call that the server never saw is always moved.
  std::optional<bool> idempotent{};
  /// The key that chooses a replica under `Balance::hash`.
  std::string key{};
  /// Whether its messages are sent with gzip, in place of the client's setting.
  std::optional<bool> gzip{};
  /// If set, a unary call fills it in, even if it fails. A stream has its own `info()`.
  ReplyInfo* info = nullptr;
};

/// A call as an interceptor sees it, and may change it.
struct ClientCall {
  std::string_view method;  ///< Such as "/shop.Catalog/Get".
  Deadline deadline;        ///< The deadline that the caller gave.
  CallOptions options;      ///< The call's metadata and other options.
  /// Null if the client streams.
  const google::protobuf::MessageLite* request = nullptr;
  /// Of a unary call, once `next` has succeeded; else null.
  google::protobuf::MessageLite* response = nullptr;
};

/// A function around each call. `next` runs the later interceptors and then the call with all its tries, or
/// opens the stream. Returning an Error without calling it refuses the call.
using Interceptor = std::function<Result<void>(ClientCall& call, FunctionRef<Result<void>()> next)>;

}  // namespace mt::grpc
