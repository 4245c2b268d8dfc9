#pragma once

// A scripted gRPC server that writes its frames by hand, for what a good server never does.

#include <micro_thread/sched/detail/local_condition.h>
#include <probe.mt.h>

#include <deque>

#include "http2/frames.h"
#include "support/peers.h"

namespace grpc = mt::grpc;
using grpc::Code;
using h2::framed;
using probe::Note;
using probe::ProbeClient;

[[nodiscard]] Note note(std::string text);
/// The reply's text, or else the name of the error's code.
[[nodiscard]] std::string summary(const mt::Result<Note>& reply);

class PeerCall;

class PeerConnection {
 public:
  PeerConnection(mt::Stream stream, std::size_t its_index) : index(its_index), wire_(std::move(stream)) {}

  /// None of these parks.
  void send(std::uint8_t type, std::uint8_t flags, std::uint32_t id, std::string_view payload = {});
  void send_headers(std::uint32_t id, const mt::HttpFields& fields, bool ends);
  void go_away(std::uint32_t last_id, std::uint32_t code = NGHTTP2_NO_ERROR, std::string_view text = {});
  void ping();
  /// After what has been sent.
  void close();

  std::size_t index;
  bool is_open = true;
  int pings = 0;
  int unanswered_pings = 0;  ///< Of its own.
  std::size_t open_calls = 0;
  std::size_t most_open_calls = 0;

 private:
  friend class Peer;
  friend class PeerCall;

  void write_out();

  h2::Peer wire_;
  std::string output_;
  bool closes_ = false;
  std::int64_t window_ = NGHTTP2_INITIAL_WINDOW_SIZE;
  std::map<std::uint32_t, PeerCall*> calls_;
  mt::detail::LocalCondition changed_;
};

class PeerCall {
 public:
  PeerCall(PeerConnection& its_connection, std::uint32_t its_id) : connection(its_connection), id(its_id) {}

  /// Both park, and are false if the call is reset or its connection ends first.
  bool wait_for_end();
  bool wait_for_messages(std::size_t count);
  /// The texts of the whole messages so far.
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] std::string header(std::string_view name) const;

  void head(const mt::HttpFields& more = {});
  /// In frames of at most `piece` bytes, with `padding` more each. It parks for the client's windows.
  void data(std::string_view bytes, std::size_t piece = 16384, std::uint8_t padding = 0);
  void message(std::string text) { data(framed(note(std::move(text)).SerializeAsString())); }
  /// Trailers, or with no head before them the whole reply.
  void status(Code code = Code::ok, const mt::HttpFields& more = {});
  void answer(std::string text);
  void reset(std::uint32_t code);

  PeerConnection& connection;
  std::uint32_t id;
  std::size_t index = 0;  ///< Among all the calls of its Peer.
  mt::HttpFields headers;
  std::string body;
  bool has_ended = false;
  std::optional<std::uint32_t> reset_with;

 private:
  friend class Peer;

  bool wait_until(mt::FunctionRef<bool()> holds);
  void on_frame(const h2::Frame& frame, bool gives_credit);
  void leave();

  std::int64_t window_ = NGHTTP2_INITIAL_WINDOW_SIZE;
  bool has_head_ = false;
  bool has_left_ = false;
};

struct PeerOptions {
  std::optional<std::uint32_t> most_streams{};
  bool answers_pings = true;
  /// Without it, a client can send only the first 64 KiB of each call.
  bool gives_credit = true;
  /// Runs before anything is read from a connection, which is dropped if this gives false.
  std::function<bool(PeerConnection& connection, mt::Stream& stream)> greet{};
  mt::Endpoint address = abstract_address();
};

class Peer {
 public:
  /// It runs in a micro-thread of its own, from the call's head on.
  using Script = std::function<void(PeerCall& call)>;

  /// Answers with the texts of all its messages.
  static void echo(PeerCall& call);
  static void ignore(PeerCall& /*call*/) {}
  /// A script that runs `script` for the first `count` calls, and then echoes.
  [[nodiscard]] static Script at_first(std::size_t count, Script script);

  explicit Peer(Script its_script = echo, PeerOptions its_options = {});

  [[nodiscard]] std::string address() const { return listener_.local().to_string(); }
  [[nodiscard]] ProbeClient client(grpc::ClientOptions with = {}) const;

  Script script;
  PeerOptions options;
  std::deque<PeerConnection> connections;
  std::deque<PeerCall> calls;

 private:
  void serve(mt::Stream& stream);
  void begin_call(PeerConnection& connection, h2::Frame head);
  void on_frame(PeerConnection& connection, const h2::Frame& frame) const;

  mt::Listener listener_;
  mt::TaskSet tasks_;
};

/// On virtual time, everything that is under way has happened after it.
inline void settle() { (void)mt::sleep(1us); }
