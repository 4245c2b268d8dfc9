#pragma once

#include <common/sockets.h>
#include <google/protobuf/message_lite.h>
#include <nghttp2/nghttp2.h>

#include <deque>
#include <memory>
#include <string>
#include <vector>

namespace bench {

/// They are reused, so their buffers stop allocating once warm.
struct Stream {
  std::int32_t id = 0;
  std::string input;
  std::string output;
  std::size_t sent = 0;
  /// Nothing will be added to `output`.
  bool complete = false;
  /// A server's route, or a client's caller.
  std::size_t tag = 0;
  /// A request has gRPC's content type, or a reply has gRPC's status 0.
  bool accepted = false;
  /// A request's `grpc-timeout` leaves no time.
  bool expired = false;

  /// Adds a message to `output`, in gRPC's framing.
  void write(const google::protobuf::MessageLite& message);
  /// Parses the first message of `bytes` and drops it from them. False if they hold only a part of it.
  static bool take(std::string_view& bytes, google::protobuf::MessageLite& message);
};

/// nghttp2 does not copy the name or the value, so both must outlive the frame.
nghttp2_nv header(std::string_view name, std::string_view value) noexcept;

/// Either end of an HTTP/2 connection. An exception from one of its hooks ends the process.
class Connection {
 public:
  Connection(Descriptor socket, bool is_server, Epoll& epoll);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  /// Handles all that has come. False if the connection has ended, as for `flush`.
  [[nodiscard]] bool receive();
  /// Sends all that is ready, in one call unless there is much.
  [[nodiscard]] bool flush();

  [[nodiscard]] int fd() const noexcept { return socket_.get(); }

 protected:
  virtual void on_header(Stream& stream, std::string_view name, std::string_view value) = 0;
  /// The stream's window grows again only by `consume`.
  virtual void on_data(Stream& stream, std::string_view bytes) = 0;
  /// The peer will send no more on it.
  virtual void on_end(Stream& /*stream*/) {}
  virtual void on_close(Stream& /*stream*/, std::uint32_t /*error*/) {}
  /// All its output has left, and is not complete.
  virtual void on_drained(Stream& /*stream*/) {}
  /// `size` bytes of its output are leaving. After the last, returns whether trailers follow.
  virtual bool on_sending(Stream& /*stream*/, std::size_t /*size*/, bool /*last*/) { return false; }

  Stream& new_stream();
  /// Lets nghttp2 draw on the stream's output.
  static nghttp2_data_provider body_of(Stream& stream) noexcept;
  void consume(const Stream& stream, std::size_t size);
  [[nodiscard]] nghttp2_session* session() const noexcept { return session_.get(); }

 private:
  struct Callbacks;

  Descriptor socket_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_{nullptr, nghttp2_session_del};
  std::deque<Stream> streams_;
  std::vector<Stream*> idle_;
  /// The one whose headers are being read.
  Stream* current_ = nullptr;
  std::string output_;
  std::size_t sent_ = 0;
};

}  // namespace bench
