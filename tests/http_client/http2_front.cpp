// A proxy from HTTP/2 to HTTP/1.1, so that one script tests the client in both versions.

#include <micro_thread/http/detail/parser.h>

#include <deque>
#include <map>

#include "http2/frames.h"
#include "http_peers.h"

namespace front {

using mt::detail::http::Parser;

/// What the requests of one connection share.
struct Link {
  h2::Peer peer;
  mt::Endpoint backend;
  std::int64_t window = NGHTTP2_INITIAL_WINDOW_SIZE;
};

/// One stream, on a connection of its own to the backend. That closes if the client resets the stream.
class Relay {
 public:
  Relay(Link& link, const h2::Frame& head)
      : link_(link), id_(head.stream), task_(start([this, head] { serve(head); })) {}

  void on_frame(const h2::Frame& frame) {
    if (frame.type == NGHTTP2_DATA) uploaded_.push_back(frame);
    if (frame.type == NGHTTP2_WINDOW_UPDATE && frame.stream == id_) window_ += frame.number();
    (frame.type == NGHTTP2_DATA ? has_upload_ : has_window_).set();
  }

 private:
  void send(const std::string& frames) {
    const mt::Shield never_half_a_frame;
    link_.peer.write(frames);
  }
  void send(std::uint8_t type, std::string_view payload, std::uint8_t flags = 0) {
    send(h2::Peer::bytes_of(type, flags, id_, payload));
  }

  void serve(const h2::Frame& head) {
    mt::Result<mt::Stream> backend = mt::connect(link_.backend);
    if (!backend) return send(NGHTTP2_RST_STREAM, h2::big_endian(NGHTTP2_INTERNAL_ERROR));
    auto upload = start([&] { return pass_request(head, *backend); });
    if (!pass_response(head.field(":method") == "HEAD", *backend))
      return send(NGHTTP2_RST_STREAM, h2::big_endian(NGHTTP2_INTERNAL_ERROR));
    send(NGHTTP2_DATA, {}, h2::end_stream);
    if (!upload.join()) send(NGHTTP2_RST_STREAM, h2::big_endian(NGHTTP2_NO_ERROR));
  }

  bool pass_request(const h2::Frame& head, mt::Stream& backend) {
    const bool is_chunked = !head.ends_stream() && head.field("content-length") == "none";
    std::string text = fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\n", head.field(":method"),
                                   head.field(":path"), head.field(":authority"));
    for (const auto& [name, value] : head.fields)
      text += name.starts_with(':') ? "" : fmt::format("{}: {}\r\n", name, value);
    if (!backend.write_all(text + (is_chunked ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n"))) return false;
    for (bool has_ended = head.ends_stream(); !has_ended; uploaded_.pop_front()) {
      for (; uploaded_.empty(); has_upload_.reset()) {
        if (!has_upload_.wait()) return false;
      }
      const std::string& piece = uploaded_.front().payload;
      has_ended = uploaded_.front().ends_stream();
      if (piece.empty()) continue;
      if (!backend.write_all(is_chunked ? fmt::format("{:x}\r\n{}\r\n", piece.size(), piece) : piece))
        return false;
      if (!has_ended) send(NGHTTP2_WINDOW_UPDATE, h2::big_endian(piece.size()));
    }
    return !is_chunked || backend.write_all("0\r\n\r\n");
  }

  bool receive(mt::Stream& backend) {
    const std::size_t kept = unread_.size();
    input_ = std::string(unread_).append(h2::largest_frame, '\0');
    const std::size_t size = backend.read_some(std::span(input_).subspan(kept)).value_or(0);
    unread_ = std::string_view(input_).substr(0, kept + size);
    return size != 0;
  }

  bool pass_response(bool is_to_head, mt::Stream& backend) {
    Parser parser(1000);
    for (int status = 0; status < 200;) {
      mt::detail::http::Head head;
      while (!parser.read_head(is_to_head ? Parser::Kind::bodiless_response : Parser::Kind::response, unread_,
                               head)) {
        if (!receive(backend)) return false;
      }
      status = head.status;
      mt::HttpFields fields{{":status", std::to_string(status)}};
      for (auto& [name, value] : head.fields) {
        std::ranges::transform(name, name.begin(), mt::detail::http::to_lower);
        if (name != "transfer-encoding" && name != "connection") fields.emplace_back(name, value);
      }
      send(link_.peer.headers_bytes(id_, fields));
    }
    while (parser.in_body()) {
      const std::string_view piece = parser.read_body(unread_);
      if (!pass_piece(piece)) return false;
      if (piece.empty() && parser.in_body() && !receive(backend)) return parser.body_ends_at_close();
    }
    return true;
  }

  bool pass_piece(std::string_view piece) {
    while (!piece.empty()) {
      const std::int64_t size =
          std::min({window_, link_.window, std::int64_t{h2::largest_frame}, std::ssize(piece)});
      if (size == 0) {
        has_window_.reset();
        if (!has_window_.wait()) return false;
        continue;
      }
      window_ -= size;
      link_.window -= size;
      send(NGHTTP2_DATA, piece.substr(0, static_cast<std::size_t>(size)));
      piece.remove_prefix(static_cast<std::size_t>(size));
    }
    return true;
  }

  Link& link_;
  std::uint32_t id_;
  std::int64_t window_ = NGHTTP2_INITIAL_WINDOW_SIZE;
  std::deque<h2::Frame> uploaded_;
  std::string input_;
  std::string_view unread_;
  mt::Event has_upload_;
  mt::Event has_window_;
  mt::Task<> task_;
};

}  // namespace front

void pass_http2_on(mt::Stream& stream, const mt::Endpoint& backend) {
  front::Link link{h2::Peer(std::move(stream)), backend};
  std::map<std::uint32_t, front::Relay> relays;
  link.peer.begin_as_server();
  link.peer.window_update(0, h2::largest_window - NGHTTP2_INITIAL_WINDOW_SIZE);
  while (const h2::Frame frame = link.peer.next(mt::Deadline::never())) {
    link.peer.answer(frame);
    if (frame.type == NGHTTP2_HEADERS) relays.try_emplace(frame.stream, link, frame);
    if (frame.type == NGHTTP2_RST_STREAM) relays.erase(frame.stream);
    if (frame.type == NGHTTP2_WINDOW_UPDATE && frame.stream == 0) link.window += frame.number();
    for (auto& [id, relay] : relays) {
      if (id == frame.stream || frame.stream == 0) relay.on_frame(frame);
    }
  }
  mt::yield();  // What came together with the end of the connection is still passed on.
}
