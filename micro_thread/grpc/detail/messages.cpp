#include <micro_thread/grpc/detail/messages.h>

#include <google/protobuf/message_lite.h>
#include <micro_thread/http/detail/gzip.h>

#include <atomic>
#include <boost/endian/conversion.hpp>
#include <cstring>

namespace mt::detail::grpc {
namespace {

constexpr const char* reading_message = "read a message";

[[gnu::cold]] Error too_large(const char* step, std::size_t limit) noexcept {
  return status_error(Code::resource_exhausted, step).with_reason("it is too large").with_limit(limit);
}

[[gnu::cold]] Error malformed(const char* reason) noexcept {
  return status_error(Code::internal, reading_message).with_reason(reason);
}

bool parse_bytes(std::string_view bytes, Message& into) {
  // Partly, or protobuf would write to standard error for each message that lacks a field.
  return bytes.size() <= INT_MAX && into.ParsePartialFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

#if GOOGLE_PROTOBUF_VERSION < 4022000  // Later ones log through Abseil, and have no LogSilencer.

// protobuf logs each string that is not UTF-8, so a peer could flood the log. A LogSilencer writes to a
// counter that all threads share, so it is used only for a minute after a message has failed.
using RealClock = std::chrono::steady_clock;
constexpr RealClock::time_point not_quiet{};
constinit std::atomic<RealClock::time_point> quiet_until{not_quiet};

[[gnu::noinline]] bool parse_quietly(std::string_view bytes, Message& into, RealClock::time_point until) {
  if (RealClock::now() >= until) quiet_until.compare_exchange_strong(until, not_quiet);
  const google::protobuf::LogSilencer silencer;
  return parse_bytes(bytes, into);
}

bool parse_without_flooding(std::string_view bytes, Message& into) {
  if (const auto until = quiet_until.load(std::memory_order_relaxed); until != not_quiet) [[unlikely]]
    return parse_quietly(bytes, into, until);
  if (parse_bytes(bytes, into)) return true;
  quiet_until = RealClock::now() + std::chrono::minutes(1);
  return false;
}

#else

bool parse_without_flooding(std::string_view bytes, Message& into) { return parse_bytes(bytes, into); }

#endif

}  // namespace

Encoding parse_encoding(std::string_view name) noexcept {
  if (name.empty() || name == "identity") return Encoding::identity;
  return name == "gzip" ? Encoding::gzip : Encoding::unknown;
}

void MessageQueue::put(std::string_view piece, std::size_t most_spare) {
  if (begin_ != 0 && (size() == 0 || bytes_.size() + piece.size() > bytes_.capacity()) && begin_ >= size()) {
    std::memmove(bytes_.data(), bytes_.data() + begin_, size());
    bytes_.resize(size());
    begin_ = 0;
  }
  // It grows with what has arrived, not with what the peer announces.
  if (const std::size_t needed = bytes_.size() + piece.size(); needed > bytes_.capacity() && size() != 0) {
    const std::size_t whole = begin_ + front_size();
    const std::size_t wanted = whole >= needed && whole <= 32 * needed ? whole + (whole / 16) : 2 * needed;
    bytes_.reserve(needed + std::min(wanted - needed, most_spare));
  }
  bytes_.append(piece);
}

std::size_t MessageQueue::front_size() const noexcept {
  if (size() < Frame::prefix) return 0;
  return Frame::prefix +
         boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(bytes_.data()) + begin_ + 1);
}

Result<void> MessageQueue::check_front(std::size_t limit) const noexcept {
  const std::size_t front = front_size();
  if (front == 0) return {};
  if (static_cast<unsigned char>(bytes_.data()[begin_]) > 1) return malformed("its prefix is malformed");
  if (front - Frame::prefix > limit) return too_large(reading_message, limit);
  return {};
}

Frame MessageQueue::front() const noexcept {
  const char* prefix = bytes_.data() + begin_;
  return {{prefix + Frame::prefix, prefix + front_size()}, *prefix != 0};
}

Frame MessageQueue::pop() noexcept {
  const Frame frame = front();
  begin_ += Frame::prefix + frame.bytes.size();
  popped_ += Frame::prefix + frame.bytes.size();
  return frame;
}

std::size_t MessageQueue::take_consumed(bool front_is_wanted) noexcept {
  const std::uint64_t through = popped_ + (front_is_wanted ? std::min(front_size(), size()) : 0);
  return through > consumed_ ? through - std::exchange(consumed_, through) : 0;
}

void MessageQueue::free_if_empty() noexcept {
  if (size() != 0) return;
  bytes_ = {};
  begin_ = 0;
}

Result<std::string_view> open_frame(const Frame& frame, Encoding encoding, std::size_t limit,
                                    std::string& room) {
  if (!frame.is_compressed) return frame.bytes;
  if (encoding == Encoding::identity) return malformed("it is compressed, but there is no grpc-encoding");
  if (encoding == Encoding::unknown)
    return status_error(Code::unimplemented, reading_message).with_reason("only gzip is supported");
  http::Inflater inflater;
  for (std::string_view rest = frame.bytes; true;) {
    const Result<std::size_t> more = inflater.read(rest, std::size_t{64} * 1024, room);
    if (room.size() > limit) return too_large(reading_message, limit);
    if (!more || (*more == 0 && !inflater.is_whole())) return malformed("it is not valid gzip");
    if (*more == 0) return std::string_view(room);
  }
}

Result<void> parse_message(const Frame& frame, Encoding encoding, std::size_t limit, Message& into) {
  if (frame.is_compressed) [[unlikely]] {
    std::string room;
    const Result<std::string_view> plain = open_frame(frame, encoding, limit, room);
    return plain ? parse_message({*plain}, encoding, limit, into) : plain.error();
  }
  if (!parse_without_flooding(frame.bytes, into))
    return malformed("it is not a message of the method's type");
  if (!into.IsInitialized()) return malformed("it lacks a required field");
  return {};
}

Result<void> OutgoingMessage::prepare(const Message& message, std::size_t limit, bool compresses) {
  constexpr const char* step = "send a message";
  if (!message.IsInitialized())
    return status_error(Code::internal, step).with_reason("it lacks a required field");
  size_ = message.ByteSizeLong();
  if (limit = std::min<std::size_t>(limit, INT_MAX); size_ > limit) return too_large(step, limit);
  message_ = compresses ? nullptr : &message;
  if (compresses) {
    compressed_.clear();
    http::Deflater().write(message.SerializePartialAsString(), true, compressed_);
    size_ = compressed_.size();
  }
  return {};
}

void OutgoingMessage::write(char* into) const noexcept {
  auto* bytes = reinterpret_cast<unsigned char*>(into);
  bytes[0] = message_ == nullptr ? 1 : 0;
  boost::endian::store_big_u32(bytes + 1, static_cast<std::uint32_t>(size_));
  if (message_ != nullptr) {
    message_->SerializeWithCachedSizesToArray(bytes + Frame::prefix);
  } else {
    compressed_.copy(into + Frame::prefix, size_);
  }
}

}  // namespace mt::detail::grpc
