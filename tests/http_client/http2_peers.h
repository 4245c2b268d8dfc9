#pragma once

// Scripted HTTP/2 servers.

#include <map>

#include "http2/frames.h"
#include "http_peers.h"

inline const http::Request a_post{.method = "POST", .url = "/", .body = "body"};

inline http::ClientOptions knowing(http::ClientOptions options = {}) {
  options.http2 = http::Http2::prior_knowledge;
  return options;
}

inline void reply(h2::Peer& peer, std::uint32_t id, std::string_view body, mt::HttpFields fields = {}) {
  fields.insert(fields.begin(), {":status", "200"});
  peer.headers(id, fields);
  peer.data(id, body, h2::end_stream);
}

/// Answers each request with its path and then its body, as soon as that has ended.
inline void echo_requests(h2::Peer& peer) {
  std::map<std::uint32_t, std::string> answers;
  while (const h2::Frame frame = peer.next()) {
    peer.answer(frame);
    if (frame.type == NGHTTP2_HEADERS) answers[frame.stream] = frame.field(":path");
    if (frame.type == NGHTTP2_DATA) answers[frame.stream] += frame.payload;
    if (frame.ends_stream()) reply(peer, frame.stream, answers[frame.stream]);
  }
}

/// Its first connections follow the scripts, one each. Whatever comes after those is echoed.
class Http2Server : public RawServer {
 public:
  using Script = std::function<void(h2::Peer& peer)>;

  explicit Http2Server(std::vector<Script> scripts = {}, h2::Settings settings = {})
      : RawServer([this](mt::Stream& stream) { serve(h2::Peer(std::move(stream))); }),
        scripts_(std::move(scripts)),
        settings_(std::move(settings)) {}
  Http2Server(const Http2Server&) = delete;
  Http2Server& operator=(const Http2Server&) = delete;
  ~Http2Server() { stop(); }

  int open = 0;

 private:
  void serve(h2::Peer peer) {
    const std::size_t number = begun_++;
    ++open;
    peer.begin_as_server(settings_);
    if (number < scripts_.size()) scripts_[number](peer);
    echo_requests(peer);
    --open;
  }

  std::vector<Script> scripts_;
  h2::Settings settings_;
  std::size_t begun_ = 0;
};

inline h2::Frame next_request(h2::Peer& peer) { return peer.next_of(NGHTTP2_HEADERS); }
