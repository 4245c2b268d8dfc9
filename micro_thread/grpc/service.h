#pragma once

// What a gRPC handler uses. The headers that protoc-gen-mt writes include it.

#include <micro_thread/grpc/detail/method.h>
#include <micro_thread/grpc/server_call.h>

#include <span>

namespace mt::grpc {

/// The messages that a client streams. The client waits while nobody reads. One micro-thread may read at a
/// time, beside one or more that write.
template <class T>
class Reader {
 public:
  explicit Reader(detail::grpc::ServerStream& stream) noexcept : stream_(stream) {}

  /// Parks until the next message. After the last, it fails with `Errc::end_of_stream`.
  [[nodiscard]] Result<T> read() {
    Result<T> message;
    if (auto done = stream_.read(*message); !done) message = done.error();
    return message;
  }
  /// The same, into a message whose memory is used again.
  [[nodiscard]] Result<void> read(T& into) { return stream_.read(into); }
  /// Call it once `read` has failed, before you act on all the messages. It succeeds if the client ended its
  /// messages, and else gives what cut them short. A call whose messages were cut short fails, whatever its
  /// handler returns.
  [[nodiscard]] Result<void> status() const { return stream_.read_status(); }

 private:
  detail::grpc::ServerStream& stream_;
};

/// The messages that a handler streams.
template <class T>
class Writer {
 public:
  explicit Writer(detail::grpc::ServerStream& stream) noexcept : stream_(stream) {}

  /// Queues a message. It parks while the client is too far behind, and fails once the client has left.
  [[nodiscard]] Result<void> write(const T& message) { return stream_.write(message); }

 private:
  detail::grpc::ServerStream& stream_;
};

}  // namespace mt::grpc

namespace mt::detail::grpc {

class Service;

struct ServerMethod {
  Method method;
  Result<void> (*run)(const Service& service, ServerStream& stream);
};

struct ServiceDefinition {
  std::string_view name;  ///< Such as "shop.Catalog".
  std::span<const ServerMethod> methods;
  /// Its file's descriptors, named so that a static link keeps them for reflection. Null for the lite
  /// runtime.
  const void* descriptors = nullptr;
};

/// The base of the generated services. All workers share one object.
class Service {
 public:
  Service(const Service&) = default;
  Service& operator=(const Service&) = default;
  virtual ~Service() = default;

  friend const ServiceDefinition& definition_of(const Service& service) noexcept {
    return *service.definition_;
  }

 protected:
  /// `definition` must be a constant.
  explicit Service(const ServiceDefinition& definition) noexcept : definition_(&definition) {}

 private:
  const ServiceDefinition* definition_;
};

template <class S, class In, class Out>
Result<void> run_handler(Result<Out> (S::*handler)(const In&) const, const S& service, ServerStream& stream) {
  In request;
  if (auto read = stream.read(request); !read) return read;
  const Result<Out> reply = (service.*handler)(request);
  return reply ? stream.reply(*reply) : reply.error();
}

template <class S, class In, class Out>
Result<void> run_handler(Result<Out> (S::*handler)(mt::grpc::Reader<In>&) const, const S& service,
                         ServerStream& stream) {
  mt::grpc::Reader<In> reader(stream);
  const Result<Out> reply = (service.*handler)(reader);
  return reply ? stream.reply(*reply) : reply.error();
}

template <class S, class In, class Out>
Result<void> run_handler(Result<void> (S::*handler)(const In&, mt::grpc::Writer<Out>&) const,
                         const S& service, ServerStream& stream) {
  In request;
  if (auto read = stream.read(request); !read) return read;
  mt::grpc::Writer<Out> writer(stream);
  return (service.*handler)(request, writer);
}

template <class S, class In, class Out>
Result<void> run_handler(Result<void> (S::*handler)(mt::grpc::Reader<In>&, mt::grpc::Writer<Out>&) const,
                         const S& service, ServerStream& stream) {
  mt::grpc::Reader<In> reader(stream);
  mt::grpc::Writer<Out> writer(stream);
  return (service.*handler)(reader, writer);
}

/// A ServerMethod's `run`, such as `run_method<CatalogService, &CatalogService::Get>`.
template <class S, auto Handler>
Result<void> run_method(const Service& service, ServerStream& stream) {
  return run_handler(Handler, static_cast<const S&>(service), stream);
}

}  // namespace mt::detail::grpc
