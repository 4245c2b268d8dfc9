#pragma once

// A client's side of the calls that stream.

#include <micro_thread/grpc/call_options.h>

#include <memory>

namespace mt::detail::grpc {

/// One open call, without its types.
class ClientStream {
 public:
  ClientStream() = default;
  ClientStream(const ClientStream&) = delete;
  ClientStream& operator=(const ClientStream&) = delete;
  /// Cancels a call that has not ended.
  virtual ~ClientStream() = default;

  [[nodiscard]] virtual Result<void> write(const Message& message, Deadline deadline) = 0;
  virtual void close_write() noexcept = 0;
  virtual void set_compression(bool is_on) noexcept = 0;
  [[nodiscard]] virtual Result<void> read(Message& into, Deadline deadline) = 0;
  /// Ends the writing, and reads the only message and the status.
  [[nodiscard]] virtual Result<void> finish(Message& into, Deadline deadline) = 0;
  [[nodiscard]] virtual Result<void> status() const = 0;
  [[nodiscard]] virtual Result<void> wait_for_headers(Deadline deadline) = 0;
  [[nodiscard]] virtual const mt::grpc::ReplyInfo& info() const noexcept = 0;
  virtual void cancel() noexcept = 0;
};

}  // namespace mt::detail::grpc

namespace mt::grpc {

/// What every streaming call has. Destroying it cancels the call, unless that has ended. It may outlive its
/// client, but use and destroy it on the client's scheduler. One micro-thread may read while others write.
class StreamHandle {
 public:
  explicit StreamHandle(std::unique_ptr<detail::grpc::ClientStream> stream) noexcept
      : stream_(std::move(stream)) {}

  /// Parks until `info()` has the server's headers. Fails if the call does first.
  [[nodiscard]] Result<void> wait_for_headers(Deadline deadline = {}) {
    return stream_->wait_for_headers(deadline);
  }
  /// The server's metadata. The trailers are there once the call has ended.
  [[nodiscard]] const ReplyInfo& info() const noexcept { return stream_->info(); }
  /// Ends the call here and on the server. Waits on it fail with `Code::cancelled`.
  void cancel() noexcept { stream_->cancel(); }

 protected:
  std::unique_ptr<detail::grpc::ClientStream> stream_;
};

/// What a call whose client streams has besides.
template <class Request, class Base>
class WriteHandle : public Base {
 public:
  using Base::Base;

  /// Queues a message, and parks while the server is too far behind. Once the server has ended the call, it
  /// fails with the call's status, or with `Errc::end_of_stream` if that was OK.
  [[nodiscard]] Result<void> write(const Request& message, Deadline deadline = {}) {
    return this->stream_->write(message, deadline);
  }
  /// Tells the server that no more messages follow.
  void close_write() noexcept { this->stream_->close_write(); }
  /// Turns gzip on or off for later messages of a call that began with `gzip`.
  void set_compression(bool is_on) noexcept { this->stream_->set_compression(is_on); }
};

/// A call whose server streams.
template <class Response>
class ClientReader : public StreamHandle {
 public:
  using StreamHandle::StreamHandle;

  /// Parks until the next message. After the last, it fails with the call's status, or with
  /// `Errc::end_of_stream` if that was OK. If only `deadline` passes, the call goes on.
  [[nodiscard]] Result<Response> read(Deadline deadline = {}) {
    Result<Response> message;
    if (auto done = stream_->read(*message, deadline); !done) message = done.error();
    return message;
  }
  /// The same, into a message whose memory is used again.
  [[nodiscard]] Result<void> read(Response& into, Deadline deadline = {}) {
    return stream_->read(into, deadline);
  }
  /// Call it once `read` has failed. It succeeds if the call ended with OK, and else gives the failure.
  [[nodiscard]] Result<void> status() const { return stream_->status(); }
};

/// A call whose client streams.
template <class Request, class Response>
class ClientWriter : public WriteHandle<Request, StreamHandle> {
 public:
  using WriteHandle<Request, StreamHandle>::WriteHandle;

  /// Ends the messages, and parks until the server's reply.
  [[nodiscard]] Result<Response> finish(Deadline deadline = {}) {
    Result<Response> reply;
    if (auto done = this->stream_->finish(*reply, deadline); !done) reply = done.error();
    return reply;
  }
};

/// A call that streams both ways.
template <class Request, class Response>
class ClientReaderWriter : public WriteHandle<Request, ClientReader<Response>> {
 public:
  using WriteHandle<Request, ClientReader<Response>>::WriteHandle;
};

}  // namespace mt::grpc
