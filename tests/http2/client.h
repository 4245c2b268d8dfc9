#pragma once

// A client of raw frames that keeps track of its streams and windows, for tests of the server.

#include <map>

#include "http2/frames.h"
#include "simulation/open_loop.h"

namespace h2 {

constexpr std::size_t kib = 1024;
constexpr std::size_t mib = 1024 * kib;

inline mt::HttpFields head_of(const std::string& method, const std::string& path, mt::HttpFields more = {}) {
  more.insert(more.begin(),
              {{":method", method}, {":scheme", "http"}, {":authority", "test"}, {":path", path}});
  return more;
}

/// All that has come on one stream.
struct Reply {
  [[nodiscard]] std::string field(std::string_view name) const {
    for (const Frame& head : std::views::reverse(heads)) {
      if (head.field(name) != "none") return head.field(name);
    }
    return "none";
  }
  [[nodiscard]] std::string status() const { return field(":status"); }
  [[nodiscard]] bool is_over() const { return is_whole || reset; }

  std::vector<Frame> heads;
  std::string body;
  bool is_whole = false;
  std::optional<std::uint32_t> reset;
  std::int64_t credit = NGHTTP2_INITIAL_WINDOW_SIZE;  ///< What we may send.
};

/// It reads in a micro-thread of its own. Its own windows are the largest, unless `settings` say otherwise.
class Client : public Peer {
 public:
  explicit Client(const mt::Endpoint& server,
                  const Settings& own = {{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, largest_window}})
      : Peer(mt::connect(server).value()) {
    begin_as_client(own);
    window_update(0, largest_window - NGHTTP2_INITIAL_WINDOW_SIZE);
    reader_.spawn([this] { read_all(); }).value();
  }

  std::uint32_t open(const mt::HttpFields& head, std::uint8_t flags = 0) {
    const std::uint32_t id = std::exchange(next_id, next_id + 2);
    replies[id] = {};
    headers(id, head, flags);
    return id;
  }
  std::uint32_t begin_get(const std::string& path, const mt::HttpFields& more = {}) {
    return open(head_of("GET", path, more), end_stream);
  }
  const Reply& get(const std::string& path, const mt::HttpFields& more = {}) {
    return await(begin_get(path, more));
  }
  const Reply& post(const std::string& path, std::string_view body, const mt::HttpFields& more = {}) {
    const std::uint32_t id = open(head_of("POST", path, more));
    upload(id, body, end_stream);
    return await(id);
  }

  /// Sends as the windows allow. Gives how much it had sent when it was done, reset or out of time.
  std::size_t upload(std::uint32_t id, std::string_view bytes, std::uint8_t flags = 0,
                     mt::Deadline deadline = 1h) {
    Reply& own = replies[id];
    std::size_t sent = 0;
    while (sent < bytes.size()) {
      if (!until([&] { return own.reset || std::min(own.credit, credit) > 0; }, deadline) || own.reset)
        return sent;
      const std::size_t size = std::min(
          {bytes.size() - sent, largest_frame, static_cast<std::size_t>(std::min(own.credit, credit))});
      own.credit -= static_cast<std::int64_t>(size);
      credit -= static_cast<std::int64_t>(size);
      data(id, bytes.substr(std::exchange(sent, sent + size), size));
    }
    if (flags != 0) data(id, {}, flags);
    return sent;
  }

  const Reply& await(std::uint32_t id, mt::Deadline deadline = 1h) {
    until([&] { return replies[id].is_over(); }, deadline);
    return replies[id];
  }
  /// False if the time or the connection ends first.
  bool until(mt::FunctionRef<bool()> holds, mt::Deadline deadline = 1h) {
    while (!holds()) {
      changed_.reset();
      if (is_closed || !changed_.wait(deadline)) return false;
    }
    return true;
  }
  bool closes(mt::Deadline deadline = 1h) {
    return until([this] { return is_closed; }, deadline);
  }

  std::map<std::uint32_t, Reply> replies;
  std::vector<Frame> notices;  ///< Its GOAWAYs, and the PINGs that ask for an answer.
  std::int64_t credit = NGHTTP2_INITIAL_WINDOW_SIZE;
  std::uint32_t next_id = 1;
  bool answers_pings = true;
  bool is_closed = false;

 private:
  void read_all() {
    while (const Frame frame = next(mt::Deadline::never())) {
      frame.stream == 0 ? take_notice(frame) : take(frame, replies[frame.stream]);
      changed_.set();
    }
    is_closed = true;
    changed_.set();
    stream.close();
  }
  void take_notice(const Frame& frame) {
    if (frame.type == NGHTTP2_WINDOW_UPDATE) credit += frame.number();
    if (frame.type == NGHTTP2_GOAWAY || (frame.type == NGHTTP2_PING && !frame.has(ack)))
      notices.push_back(frame);
    if (frame.type == NGHTTP2_SETTINGS || answers_pings)
      answers_.spawn([this, frame] { answer(frame); }).value();
  }
  static void take(const Frame& frame, Reply& reply) {
    if (frame.type == NGHTTP2_HEADERS) reply.heads.push_back(frame);
    if (frame.type == NGHTTP2_DATA) reply.body += frame.payload;
    if (frame.type == NGHTTP2_RST_STREAM) reply.reset = frame.code();
    if (frame.type == NGHTTP2_WINDOW_UPDATE) reply.credit += frame.number();
    reply.is_whole = reply.is_whole || (frame.ends_stream() && !reply.reset);
  }

  mt::Event changed_;
  mt::TaskSet answers_;
  mt::TaskSet reader_;
};

/// A server with its metrics, and no log.
inline Server serve(const std::function<void(mt::App&)>& describe, Flags flags = {}) {
  const auto whole = [describe](mt::App& app) {
    describe(app);
    app.set_default("admin", "127.0.0.1:0");
    app.set_default("log.file", "/dev/null");
  };
  return Server(whole, std::move(flags));
}

inline Server serve(const std::vector<mt::HttpRoute>& routes, Flags flags = {}) {
  return serve([routes](mt::App& app) { app.serve_http(routes); }, std::move(flags));
}

inline std::size_t in_flight(const Server& server) { return server.app().stats().front().in_flight; }

}  // namespace h2

#define HTTP2_TEST(suite, name) MT_TEST(suite, name, .runs = 3, .time_limit = 100s)
