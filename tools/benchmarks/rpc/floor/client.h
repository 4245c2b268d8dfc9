#pragma once

#include <bench.pb.h>
#include <rpc/floor/connection.h>
#include <rpc/work.h>

namespace bench {

/// A connection to the backend. It tells the server each call's timeout, but keeps no timer.
class Client : public Connection {
 public:
  Client(std::uint16_t port, Epoll& epoll)
      : Connection(connect_to_backend(SOCK_STREAM, port), false, epoll),
        authority_("127.0.0.1:" + std::to_string(port)) {}

 protected:
  /// The call has ended with status 0. Any other end is fatal.
  virtual void on_success(Stream& stream) = 0;

  /// The first two must outlive the call.
  Stream& start(std::string_view path, std::string_view timeout, std::size_t tag) {
    Stream& stream = new_stream();
    stream.tag = tag;
    const std::array headers{header(":method", "POST"),      header(":scheme", "http"),
                             header(":path", path),          header(":authority", authority_),
                             header("te", "trailers"),       header("content-type", "application/grpc"),
                             header("grpc-timeout", timeout)};
    const nghttp2_data_provider body = body_of(stream);
    stream.id = nghttp2_submit_request(session(), nullptr, headers.data(), headers.size(), &body, &stream);
    require(stream.id > 0, "nghttp2 refused a request");
    return stream;
  }

  void say_hello(std::string_view name, std::size_t tag) {
    static const std::string timeout = std::to_string(call_timeout.count()) + "m";
    person_.mutable_name()->assign(name);
    Stream& stream = start("/helloworld.Greeter/SayHello", timeout, tag);
    stream.write(person_);
    stream.complete = true;
  }

  /// The reply of a `say_hello`, until the next is asked for.
  std::string_view greeting_of(const Stream& stream) {
    std::string_view input = stream.input;
    require(Stream::take(input, greeting_) && input.empty(), "a reply is not one message");
    return greeting_.message();
  }

  void on_data(Stream& stream, std::string_view bytes) override { stream.input.append(bytes); }

 private:
  void on_header(Stream& stream, std::string_view name, std::string_view value) final {
    if (name == "grpc-status") stream.accepted = value == "0";
  }

  void on_close(Stream& stream, std::uint32_t error) final {
    require(error == NGHTTP2_NO_ERROR && stream.accepted, "a call failed");
    on_success(stream);
  }

  std::string authority_;
  helloworld::Person person_;
  helloworld::Greeting greeting_;
};

}  // namespace bench
