#pragma once

// An HTTP/2 peer, client or server, that sends exactly the frames that it is told to and answers nothing by
// itself. Only HPACK is nghttp2's. A test that uses it links PkgConfig::MT_NGHTTP2.

#include <micro_thread/http/detail/text.h>
#include <nghttp2/nghttp2.h>

#include <boost/endian/conversion.hpp>

#include "support/test.h"

namespace h2 {

inline std::string big_endian(std::uint64_t number, int bytes = 4) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> (8U * static_cast<unsigned>(bytes)));
  return text;
}

inline std::uint32_t number_at(std::string_view bytes, std::size_t at = 0) {
  return boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(bytes.substr(at).data()));
}

constexpr std::uint8_t end_stream = NGHTTP2_FLAG_END_STREAM;
constexpr std::uint8_t ack = NGHTTP2_FLAG_ACK;
constexpr std::uint32_t largest_window = INT32_MAX;
constexpr std::size_t largest_frame = 16384;

using Settings = std::vector<std::pair<nghttp2_settings_id, std::uint32_t>>;

struct Frame {
  static constexpr std::uint8_t none = 255;  ///< The type once the connection has ended, or time is up.

  explicit operator bool() const { return type != none; }
  [[nodiscard]] bool has(std::uint8_t flag) const { return (flags & flag) != 0; }
  [[nodiscard]] bool ends_stream() const { return type <= NGHTTP2_HEADERS && has(end_stream); }
  [[nodiscard]] std::string field(std::string_view name) const {
    return std::string(mt::detail::http::find_field(fields, name).value_or("none"));
  }
  /// Of a RST_STREAM or a GOAWAY.
  [[nodiscard]] std::uint32_t code() const { return number_at(payload, type == NGHTTP2_GOAWAY ? 4 : 0); }
  /// A GOAWAY's last stream, or a WINDOW_UPDATE's increment.
  [[nodiscard]] std::uint32_t number() const { return number_at(payload); }

  std::uint8_t type = none;
  std::uint8_t flags = 0;
  std::uint32_t stream = 0;
  std::string payload{};
  mt::HttpFields fields{};  ///< Of HEADERS, with its CONTINUATIONs.
};

class Peer {
 public:
  explicit Peer(mt::Stream its_stream) : stream(std::move(its_stream)) {
    nghttp2_hd_deflater* deflater = nullptr;
    nghttp2_hd_inflater* inflater = nullptr;
    nghttp2_hd_deflate_new(&deflater, 4096);
    nghttp2_hd_inflate_new(&inflater);
    deflater_.reset(deflater);
    inflater_.reset(inflater);
  }

  /// Each begins the connection, and waits for no SETTINGS.
  void begin_as_client(const Settings& own = {}) {
    write(NGHTTP2_CLIENT_MAGIC);
    settings(own);
  }
  void begin_as_server(const Settings& own = {}) {
    EXPECT_EQ(take(NGHTTP2_CLIENT_MAGIC_LEN, 1h).value_or(""), NGHTTP2_CLIENT_MAGIC);
    settings(own);
  }

  /// A failure shows in what is read. Several micro-threads may write.
  void write(std::string_view bytes) {
    const std::lock_guard lock(*writing_);
    (void)stream.write_all(bytes);
  }
  static std::string bytes_of(std::uint8_t type, std::uint8_t flags, std::uint32_t id,
                              std::string_view payload) {
    return big_endian(payload.size(), 3) + big_endian(type, 1) + big_endian(flags, 1) + big_endian(id) +
           std::string(payload);
  }
  void send(std::uint8_t type, std::uint8_t flags, std::uint32_t id, std::string_view payload = {}) {
    write(bytes_of(type, flags, id, payload));
  }

  void settings(const Settings& own) {
    std::string payload;
    for (const auto& [name, value] : own) payload += big_endian(name, 2) + big_endian(value);
    send(NGHTTP2_SETTINGS, 0, 0, payload);
  }
  /// They must be written in the order in which they were made.
  std::string headers_bytes(std::uint32_t id, const mt::HttpFields& fields, std::uint8_t flags = 0) {
    const std::string block = pack(fields);
    std::string frames;
    for (std::size_t at = 0; at == 0 || at < block.size(); at += largest_frame) {
      const unsigned last = at + largest_frame >= block.size() ? unsigned{NGHTTP2_FLAG_END_HEADERS} : 0U;
      frames += bytes_of(at == 0 ? NGHTTP2_HEADERS : NGHTTP2_CONTINUATION,
                         static_cast<std::uint8_t>((at == 0 ? flags : 0U) | last), id,
                         std::string_view(block).substr(at, largest_frame));
    }
    return frames;
  }
  void headers(std::uint32_t id, const mt::HttpFields& fields, std::uint8_t flags = 0) {
    write(headers_bytes(id, fields, flags));
  }
  /// In frames of the largest size, whatever the windows are.
  void data(std::uint32_t id, std::string_view bytes, std::uint8_t flags = 0) {
    for (; bytes.size() > largest_frame; bytes.remove_prefix(largest_frame))
      send(NGHTTP2_DATA, 0, id, bytes.substr(0, largest_frame));
    send(NGHTTP2_DATA, flags, id, bytes);
  }
  void reset(std::uint32_t id, std::uint32_t code = NGHTTP2_CANCEL) {
    send(NGHTTP2_RST_STREAM, 0, id, big_endian(code));
  }
  void window_update(std::uint32_t id, std::size_t more) {
    send(NGHTTP2_WINDOW_UPDATE, 0, id, big_endian(more));
  }
  void ping(std::string_view eight_bytes = "12345678") { send(NGHTTP2_PING, 0, 0, eight_bytes); }
  void goaway(std::uint32_t last, std::uint32_t code = NGHTTP2_NO_ERROR, const std::string& debug_text = {}) {
    send(NGHTTP2_GOAWAY, 0, 0, big_endian(last) + big_endian(code) + debug_text);
  }
  /// Acknowledges it, if it is a SETTINGS or a PING that asks for that.
  void answer(const Frame& frame) {
    if (frame.has(ack)) return;
    if (frame.type == NGHTTP2_SETTINGS) send(NGHTTP2_SETTINGS, ack, 0);
    if (frame.type == NGHTTP2_PING) send(NGHTTP2_PING, ack, 0, frame.payload);
  }

  Frame next(mt::Deadline deadline = 1h) {
    Frame frame = next_raw(deadline);
    if (frame.type != NGHTTP2_HEADERS) return frame;
    std::string block = frame.payload.substr(frame.has(NGHTTP2_FLAG_PRIORITY) ? 5 : 0);
    for (Frame part = frame; part && !part.has(NGHTTP2_FLAG_END_HEADERS); block += part.payload)
      part = next_raw(1h);
    frame.fields = unpack(block);
    return frame;
  }
  /// The next of that type. It answers those before it.
  Frame next_of(std::uint8_t type, mt::Deadline deadline = 1h) {
    Frame frame = next(deadline);
    for (; frame && frame.type != type; frame = next(deadline)) answer(frame);
    return frame;
  }

  mt::Stream stream;
  bool has_ended = false;  ///< Whether its input has.

 private:
  bool fill(std::size_t size, mt::Deadline deadline) {
    while (input_.size() - begin_ < size && !has_ended) {
      input_.erase(0, std::exchange(begin_, 0));
      const std::size_t old = input_.size();
      input_.resize(old + (4 * largest_frame));
      const mt::Result<std::size_t> read = stream.read_some(std::span(input_).subspan(old), deadline);
      input_.resize(old + read.value_or(0));
      if (read.failed_with(Errc::timed_out) || read.failed_with(Errc::cancelled)) return false;
      has_ended = input_.size() == old;
    }
    return input_.size() - begin_ >= size;
  }
  std::optional<std::string> take(std::size_t size, mt::Deadline deadline) {
    if (!fill(size, deadline)) return std::nullopt;
    return input_.substr(std::exchange(begin_, begin_ + size), size);
  }
  Frame next_raw(mt::Deadline deadline) {
    if (!fill(9, deadline)) return {};
    const std::optional<std::string> bytes = take(9 + (number_at(input_, begin_) >> 8U), deadline);
    if (!bytes) return {};
    return {static_cast<std::uint8_t>((*bytes)[3]), static_cast<std::uint8_t>((*bytes)[4]),
            number_at(*bytes, 5), bytes->substr(9)};
  }

  std::string pack(mt::HttpFields fields) {
    std::vector<nghttp2_nv> list;
    for (auto& [name, value] : fields) {
      list.push_back({reinterpret_cast<std::uint8_t*>(name.data()),
                      reinterpret_cast<std::uint8_t*>(value.data()), name.size(), value.size(), 0});
    }
    std::string block(nghttp2_hd_deflate_bound(deflater_.get(), list.data(), list.size()), '\0');
    block.resize(static_cast<std::size_t>(nghttp2_hd_deflate_hd(deflater_.get(),
                                                                reinterpret_cast<std::uint8_t*>(block.data()),
                                                                block.size(), list.data(), list.size())));
    return block;
  }
  mt::HttpFields unpack(std::string_view block) {
    mt::HttpFields fields;
    for (int flags = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
      nghttp2_nv field{};
      const ssize_t used =
          nghttp2_hd_inflate_hd2(inflater_.get(), &field, &flags,
                                 reinterpret_cast<const std::uint8_t*>(block.data()), block.size(), 1);
      if (used < 0) throw std::runtime_error("a header block is malformed");
      block.remove_prefix(static_cast<std::size_t>(used));
      if ((flags & NGHTTP2_HD_INFLATE_EMIT) == 0) continue;
      fields.emplace_back(std::string(field.name, field.name + field.namelen),
                          std::string(field.value, field.value + field.valuelen));
    }
    nghttp2_hd_inflate_end_headers(inflater_.get());
    return fields;
  }

  std::unique_ptr<nghttp2_hd_deflater, void (*)(nghttp2_hd_deflater*)> deflater_{nullptr,
                                                                                 nghttp2_hd_deflate_del};
  std::unique_ptr<nghttp2_hd_inflater, void (*)(nghttp2_hd_inflater*)> inflater_{nullptr,
                                                                                 nghttp2_hd_inflate_del};
  std::unique_ptr<mt::Mutex> writing_ = std::make_unique<mt::Mutex>();
  std::string input_;
  std::size_t begin_ = 0;
};

/// A gRPC message with its prefix.
inline std::string framed(std::string_view message, bool is_compressed = false) {
  return big_endian(is_compressed ? 1 : 0, 1) + big_endian(message.size()) + std::string(message);
}

}  // namespace h2
