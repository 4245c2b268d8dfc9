#include "calls.h"

namespace soak {
namespace {

constexpr std::size_t longest_talk = 8;

mt::http::Client http_client(const Tier& tier, Listener listener, mt::http::Http2 version) {
  return mt::http::Client({.idle_timeout = idle_time, .http2 = version, .backend = tier.options(listener)});
}

mt::Result<mt::Buffer> body_of(const mt::Result<mt::http::Response>& response) {
  if (!response) return response.error();
  if (!response->ok()) return mt::Error(mt::Errc::no_reply, "ask");
  return mt::Buffer(response->body);
}

/// The request goes in two pieces, and the reply is read as it comes.
mt::Result<mt::Buffer> stream_both_ways(const mt::http::Client& client, std::string_view request) {
  const auto in_halves = [&](mt::http::BodyWriter write) {
    return write(request.substr(0, request.size() / 2)).and_then([&] {
      return write(request.substr(request.size() / 2));
    });
  };
  const auto response = client.open({.method = "PUT", .url = "/", .stream = in_halves});
  if (!response) return response.error();
  if (!response->ok()) return mt::Error(mt::Errc::no_reply, "ask");
  mt::Buffer reply;
  const auto keep = [&](std::string_view piece) { return reply.append(piece), mt::Result<void>(); };
  return response->body.copy_to(keep).map([&] { return reply; });
}

Frame frame_of(std::string_view bytes) {
  Frame frame;
  frame.set_bytes(bytes.data(), bytes.size());
  return frame;
}

mt::Buffer bytes_of(const Frame& frame) { return mt::Buffer(frame.bytes()); }

}  // namespace

WebCalls::WebCalls(const Tier& tier)
    : http_{http_client(tier, Listener::web, mt::http::Http2::never),
            http_client(tier, Listener::web, mt::http::Http2::prior_knowledge),
            http_client(tier, Listener::secure_web, mt::http::Http2::never),
            http_client(tier, Listener::secure_web, mt::http::Http2::when_offered)},
      grpc_{RelayClient({.backend = tier.options(Listener::web)}),
            RelayClient({.backend = tier.options(Listener::secure_web)})} {}

Checked WebCalls::http(Dice& dice) const {
  const mt::http::Client& client = http_.at(dice() % http_.size());
  const std::uint64_t way = dice() % 100;
  const std::uint64_t nonce = dice();
  const mt::Buffer request = make_request(nonce, largest_frame);
  if (way < 3) {
    const mt::http::Request once{.url = fmt::format("/{}", nonce), .headers = {{"Connection", "close"}}};
    return check(body_of(http_.front().send(once)), request, "HTTP on a connection of its own");
  }
  if (way < 20) return check(stream_both_ways(client, request), request, "streamed HTTP");
  const mt::http::Request whole{
      .method = "POST", .url = "/", .body = std::string(request), .idempotent = way % 2 == 0};
  return check(body_of(client.send(whole)), request, "HTTP");
}

Checked WebCalls::grpc(Dice& dice) const {
  const RelayClient& client = grpc_.at(dice() % grpc_.size());
  const mt::Buffer request = make_request(dice(), largest_frame);
  const mt::grpc::CallOptions options{.idempotent = dice() % 2 == 0, .gzip = dice() % 100 == 0};
  return check(client.Ask(frame_of(request), {}, options).map(bytes_of), request, "gRPC");
}

// A stream that ends well must have given exactly one reply for each request, in order.
Checked WebCalls::grpc_stream(Dice& dice) const {
  std::vector<mt::Buffer> requests(1 + (dice() % longest_talk));
  for (mt::Buffer& request : requests) request = make_request(dice(), largest_frame);
  auto stream = grpc_.at(dice() % grpc_.size()).Talk();
  if (!stream) return {};
  const auto write_all = [&] {
    if (std::ranges::all_of(requests, [&](auto& one) { return stream->write(frame_of(one)).has_value(); }))
      stream->close_write();
  };
  const auto read_all = [&] {
    Checked all{.answered = true, .calls = 0};
    std::size_t count = 0;
    for (; const auto reply = stream->read(); ++count) {
      const std::string_view request = count < requests.size() ? requests[count].view() : "";
      all += check(bytes_of(*reply), request, "a gRPC stream");
    }
    if (!stream->status()) return Checked{.calls = all.calls};
    all.answered = all.answered && expect(count == requests.size(), "a gRPC stream's length").answered;
    return all;
  };
  return std::get<1>(mt::exec_all_task(write_all, read_all)).value_or(Checked());
}

}  // namespace soak
