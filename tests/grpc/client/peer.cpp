#include "peer.h"

using h2::big_endian;

Note note(std::string text) {
  Note made;
  made.set_text(std::move(text));
  return made;
}

std::string summary(const mt::Result<Note>& reply) {
  if (reply.failed_with(Errc::end_of_stream)) return "the end";
  return reply ? reply->text() : std::string(to_string(grpc::code_of(reply.error())));
}

void PeerConnection::send(std::uint8_t type, std::uint8_t flags, std::uint32_t id, std::string_view payload) {
  output_ += h2::Peer::bytes_of(type, flags, id, payload);
  changed_.notify_all();
}

void PeerConnection::send_headers(std::uint32_t id, const mt::HttpFields& fields, bool ends) {
  output_ += wire_.headers_bytes(id, fields, ends ? h2::end_stream : 0);
  changed_.notify_all();
}

void PeerConnection::go_away(std::uint32_t last_id, std::uint32_t code, std::string_view text) {
  send(NGHTTP2_GOAWAY, 0, 0, big_endian(last_id) + big_endian(code).append(text));
}

void PeerConnection::ping() {
  ++unanswered_pings;
  send(NGHTTP2_PING, 0, 0, "any ping");
}

void PeerConnection::close() {
  closes_ = true;
  changed_.notify_all();
}

void PeerConnection::write_out() {
  mt::Stream& stream = wire_.stream;
  while (!output_.empty() || !closes_) {
    if (!(output_.empty() ? changed_.wait("send") : stream.write_all(std::exchange(output_, {})))) return;
  }
  (void)stream.shutdown_write();
}

bool PeerCall::wait_until(mt::FunctionRef<bool()> holds) {
  while (!holds()) {
    if (reset_with || !connection.is_open || !connection.changed_.wait("recv")) return false;
  }
  return true;
}

bool PeerCall::wait_for_end() {
  return wait_until([&] { return has_ended; });
}

bool PeerCall::wait_for_messages(std::size_t count) {
  return wait_until([&] { return texts().size() >= count; });
}

std::vector<std::string> PeerCall::texts() const {
  std::vector<std::string> all;
  for (std::string_view rest = body; rest.size() >= 5 && rest.size() - 5 >= h2::number_at(rest, 1);) {
    const std::size_t size = h2::number_at(rest, 1);
    Note one;
    const bool is_plain = rest.front() == 0 && one.ParseFromString(std::string(rest.substr(5, size)));
    all.push_back(is_plain ? one.text() : "(compressed)");
    rest.remove_prefix(5 + size);
  }
  return all;
}

std::string PeerCall::header(std::string_view name) const {
  const auto found = std::ranges::find(headers, name, &mt::HttpFields::value_type::first);
  return found != headers.end() ? found->second : "(none)";
}

void PeerCall::head(const mt::HttpFields& more) {
  mt::HttpFields fields{{":status", "200"}, {"content-type", "application/grpc"}};
  fields.insert(fields.end(), more.begin(), more.end());
  connection.send_headers(id, fields, false);
  has_head_ = true;
}

void PeerCall::data(std::string_view bytes, std::size_t piece, std::uint8_t padding) {
  if (!has_head_) head();
  while (!bytes.empty()) {
    std::string payload(bytes.substr(0, piece));
    bytes.remove_prefix(payload.size());
    if (padding != 0) payload = static_cast<char>(padding) + payload.append(padding, '\0');
    if (!wait_until([&] { return std::min(window_, connection.window_) >= std::ssize(payload); })) return;
    window_ -= std::ssize(payload);
    connection.window_ -= std::ssize(payload);
    connection.send(NGHTTP2_DATA, padding != 0 ? NGHTTP2_FLAG_PADDED : NGHTTP2_FLAG_NONE, id, payload);
  }
}

void PeerCall::status(Code code, const mt::HttpFields& more) {
  mt::HttpFields fields;
  if (!has_head_) fields = {{":status", "200"}, {"content-type", "application/grpc"}};
  fields.emplace_back("grpc-status", std::to_string(static_cast<int>(code)));
  fields.insert(fields.end(), more.begin(), more.end());
  connection.send_headers(id, fields, true);
  leave();
}

void PeerCall::answer(std::string text) {
  message(std::move(text));
  status();
}

void PeerCall::reset(std::uint32_t code) {
  connection.send(NGHTTP2_RST_STREAM, 0, id, big_endian(code));
  leave();
}

void PeerCall::on_frame(const h2::Frame& frame, bool gives_credit) {
  if (frame.type == NGHTTP2_WINDOW_UPDATE) window_ += frame.number();
  if (frame.type == NGHTTP2_RST_STREAM) {
    reset_with = frame.code();
    leave();
  }
  if (frame.type != NGHTTP2_DATA) return;
  body += frame.payload;
  has_ended = frame.ends_stream();
  if (gives_credit && !frame.payload.empty())
    connection.send(NGHTTP2_WINDOW_UPDATE, 0, id, big_endian(frame.payload.size()));
}

void PeerCall::leave() {
  if (!std::exchange(has_left_, true)) --connection.open_calls;
}

void Peer::echo(PeerCall& call) {
  if (!call.wait_for_end()) return;
  std::string all;
  for (const std::string& text : call.texts()) all += text;
  call.answer(all);
}

Peer::Script Peer::at_first(std::size_t count, Script script) {
  return
      [count, first = std::move(script)](PeerCall& call) { call.index < count ? first(call) : echo(call); };
}

Peer::Peer(Script its_script, PeerOptions its_options)
    : script(std::move(its_script)),
      options(std::move(its_options)),
      listener_(mt::listen(options.address).value()) {
  const auto accept_all = [this] {
    while (auto accepted = listener_.accept())
      tasks_.spawn([this, stream = std::move(*accepted)]() mutable { serve(stream); }).value();
  };
  tasks_.spawn(accept_all).value();
}

ProbeClient Peer::client(grpc::ClientOptions with) const {
  with.backend.addresses.push_back(address());
  return ProbeClient{std::move(with)};
}

void Peer::serve(mt::Stream& stream) {
  PeerConnection& connection = connections.emplace_back(std::move(stream), connections.size());
  h2::Peer& wire = connection.wire_;
  if (!options.greet || options.greet(connection, wire.stream)) {
    h2::Settings settings;
    if (options.most_streams) settings = {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, *options.most_streams}};
    wire.begin_as_server(settings);
    wire.window_update(0, h2::largest_window / 2);
    const auto writer = start([&] { connection.write_out(); });
    while (h2::Frame frame = wire.next(mt::Deadline::never()))
      frame.type == NGHTTP2_HEADERS ? begin_call(connection, std::move(frame)) : on_frame(connection, frame);
  }
  wire.stream = {};
  connection.is_open = false;
  connection.changed_.notify_all();
}

void Peer::begin_call(PeerConnection& connection, h2::Frame head) {
  PeerCall& call = calls.emplace_back(connection, head.stream);
  call.index = calls.size() - 1;
  call.headers = std::move(head.fields);
  connection.calls_[call.id] = &call;
  connection.most_open_calls = std::max(connection.most_open_calls, ++connection.open_calls);
  tasks_.spawn([&call, run = script] { run(call); }).value();
}

void Peer::on_frame(PeerConnection& connection, const h2::Frame& frame) const {
  const bool is_answer = frame.has(h2::ack);
  if (frame.type == NGHTTP2_SETTINGS && !is_answer) connection.send(frame.type, h2::ack, 0);
  if (frame.type == NGHTTP2_PING && is_answer) --connection.unanswered_pings;
  if (frame.type == NGHTTP2_PING && !is_answer) {
    ++connection.pings;
    if (options.answers_pings) connection.send(frame.type, h2::ack, 0, frame.payload);
  }
  if (frame.type == NGHTTP2_WINDOW_UPDATE && frame.stream == 0) connection.window_ += frame.number();
  if (frame.stream != 0) connection.calls_.at(frame.stream)->on_frame(frame, options.gives_credit);
  connection.changed_.notify_all();
}
