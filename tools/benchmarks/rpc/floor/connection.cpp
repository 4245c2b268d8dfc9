#include <rpc/floor/connection.h>

#include <common/check.h>

#include <cstring>

namespace bench {
namespace {

constexpr std::size_t prefix_size = 5;
constexpr std::size_t frame_head_size = 9;
constexpr std::size_t batch_size = std::size_t{256} << 10U;
constexpr std::int32_t stream_window = 4 << 20;
constexpr std::int32_t connection_window = 16 << 20;

std::string_view as_text(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

std::uint8_t* as_bytes(const char* text) { return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text)); }

}  // namespace

void Stream::write(const google::protobuf::MessageLite& message) {
  const std::size_t size = message.ByteSizeLong();
  const std::size_t start = output.size();
  output.resize(start + prefix_size + size);
  const std::uint32_t length = htonl(static_cast<std::uint32_t>(size));
  std::memcpy(&output[start + 1], &length, sizeof length);
  message.SerializeWithCachedSizesToArray(as_bytes(&output[start + prefix_size]));
}

bool Stream::take(std::string_view& bytes, google::protobuf::MessageLite& message) {
  if (bytes.size() < prefix_size) return false;
  std::uint32_t length = 0;
  std::memcpy(&length, &bytes[1], sizeof length);
  length = ntohl(length);
  if (bytes.size() - prefix_size < length) return false;
  require(bytes[0] == 0 && message.ParseFromArray(bytes.data() + prefix_size, static_cast<int>(length)),
          "a message is compressed or malformed");
  bytes.remove_prefix(prefix_size + length);
  return true;
}

nghttp2_nv header(std::string_view name, std::string_view value) noexcept {
  return {as_bytes(&name.front()), as_bytes(&value.front()), name.size(), value.size(),
          NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE};
}

struct Connection::Callbacks {
  static Connection& owner(void* pointer) { return *static_cast<Connection*>(pointer); }
  static Stream* find(nghttp2_session* session, std::int32_t id) {
    return static_cast<Stream*>(nghttp2_session_get_stream_user_data(session, id));
  }

  static int begin_headers(nghttp2_session* session, const nghttp2_frame* frame, void* self) noexcept {
    Stream*& stream = owner(self).current_;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST) {
      stream = find(session, frame->hd.stream_id);
      return 0;
    }
    stream = &owner(self).new_stream();
    stream->id = frame->hd.stream_id;
    return nghttp2_session_set_stream_user_data(session, stream->id, stream);
  }

  static int field(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/, const std::uint8_t* name,
                   std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                   std::uint8_t /*flags*/, void* self) noexcept {
    owner(self).on_header(*owner(self).current_, as_text(name, name_size), as_text(value, value_size));
    return 0;
  }

  static int data(nghttp2_session* session, std::uint8_t /*flags*/, std::int32_t id,
                  const std::uint8_t* bytes, std::size_t size, void* self) noexcept {
    if (Stream* stream = find(session, id)) owner(self).on_data(*stream, as_text(bytes, size));
    return nghttp2_session_consume_connection(session, size);
  }

  static int whole_frame(nghttp2_session* session, const nghttp2_frame* frame, void* self) noexcept {
    if (frame->hd.type > NGHTTP2_HEADERS || (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) == 0) return 0;
    if (Stream* stream = find(session, frame->hd.stream_id)) owner(self).on_end(*stream);
    return 0;
  }

  static int close(nghttp2_session* session, std::int32_t id, std::uint32_t error, void* self) noexcept {
    if (Stream* stream = find(session, id)) {
      owner(self).on_close(*stream, error);
      owner(self).idle_.push_back(stream);
    }
    return 0;
  }

  static ssize_t offer(nghttp2_session* /*session*/, std::int32_t /*id*/, std::uint8_t* /*space*/,
                       std::size_t most, std::uint32_t* flags, nghttp2_data_source* source,
                       void* self) noexcept {
    Stream& stream = *static_cast<Stream*>(source->ptr);
    if (stream.output.empty() && !stream.complete) owner(self).on_drained(stream);
    const std::size_t left = stream.output.size() - stream.sent;
    if (left == 0 && !stream.complete) return NGHTTP2_ERR_DEFERRED;
    const std::size_t size = std::min(left, most);
    const bool last = stream.complete && size == left;
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (last) *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (owner(self).on_sending(stream, size, last)) *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    return static_cast<ssize_t>(size);
  }

  static int send_data(nghttp2_session* /*session*/, nghttp2_frame* /*frame*/, const std::uint8_t* head,
                       std::size_t size, nghttp2_data_source* source, void* self) noexcept {
    Stream& stream = *static_cast<Stream*>(source->ptr);
    std::string& output = owner(self).output_;
    output.append(as_text(head, frame_head_size)).append(stream.output, stream.sent, size);
    stream.sent += size;
    if (stream.sent == stream.output.size() || stream.sent > stream_window)
      stream.output.erase(0, std::exchange(stream.sent, 0));
    return output.size() < batch_size ? 0 : NGHTTP2_ERR_PAUSE;
  }
};

Connection::Connection(Descriptor socket, bool is_server, Epoll& epoll) : socket_(std::move(socket)) {
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_option* options = nullptr;
  require(nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&options) == 0, "no memory");
  nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, Callbacks::begin_headers);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::field);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::data);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Callbacks::whole_frame);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::close);
  nghttp2_session_callbacks_set_send_data_callback(callbacks, Callbacks::send_data);
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_no_closed_streams(options, 1);
  nghttp2_session* made = nullptr;
  const int failure = (is_server ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(
      &made, callbacks, this, options);
  nghttp2_option_del(options);
  nghttp2_session_callbacks_del(callbacks);
  require(failure == 0, "no memory");
  session_.reset(made);

  // Without RFC 7540's priorities, nghttp2 keeps no tree of the streams.
  const std::array<nghttp2_settings_entry, 3> settings{{{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, 4096},
                                                        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, stream_window},
                                                        {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1}}};
  require(nghttp2_submit_settings(made, NGHTTP2_FLAG_NONE, settings.data(), settings.size()) == 0 &&
              nghttp2_session_set_local_window_size(made, NGHTTP2_FLAG_NONE, 0, connection_window) == 0,
          "nghttp2 refused the settings");
  epoll.watch(socket_, this, EPOLLIN | EPOLLOUT);
}

bool Connection::receive() {
  static std::array<std::uint8_t, batch_size> space;
  while (true) {
    const ssize_t count = recv(fd(), space.data(), space.size(), MSG_DONTWAIT);
    if (count <= 0) return count < 0 && errno == EAGAIN;
    const auto size = static_cast<std::size_t>(count);
    if (nghttp2_session_mem_recv(session(), space.data(), size) < 0) return false;
    if (size < space.size()) return true;
  }
}

bool Connection::flush() {
  for (bool more = true; more;) {
    while (output_.size() < batch_size) {
      const std::uint8_t* bytes = nullptr;
      const ssize_t size = nghttp2_session_mem_send(session(), &bytes);
      if (size < 0) return false;
      if (size == 0) break;
      output_.append(as_text(bytes, static_cast<std::size_t>(size)));
    }
    if (output_.empty()) break;
    more = output_.size() >= batch_size;
    const ssize_t count = send(fd(), &output_[sent_], output_.size() - sent_, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0) return errno == EAGAIN;
    sent_ += static_cast<std::size_t>(count);
    if (sent_ < output_.size()) break;
    output_.clear();
    sent_ = 0;
  }
  return true;
}

Stream& Connection::new_stream() {
  if (idle_.empty()) return streams_.emplace_back();
  Stream& stream = *idle_.back();
  idle_.pop_back();
  stream.input.clear();
  stream.output.clear();
  stream.sent = stream.tag = 0;
  stream.complete = stream.accepted = stream.expired = false;
  return stream;
}

nghttp2_data_provider Connection::body_of(Stream& stream) noexcept {
  return {.source = {.ptr = &stream}, .read_callback = Callbacks::offer};
}

void Connection::consume(const Stream& stream, std::size_t size) {
  require(nghttp2_session_consume_stream(session(), stream.id, size) == 0, "no memory");
}

}  // namespace bench
