#pragma once

#include <micro_thread/base/buffer.h>
#include <micro_thread/base/deadline.h>
#include <micro_thread/base/detail/list.h>
#include <micro_thread/base/error.h>
#include <micro_thread/http/detail/http2/fields.h>

namespace mt::detail::http2 {

class Session;
struct Callbacks;

/// What the peer may send on a stream, or on the whole connection, before it is told that it may send more.
struct Window {
  static constexpr std::size_t initial = NGHTTP2_INITIAL_WINDOW_SIZE;

  std::size_t size = initial;
  /// At most what is left: nghttp2 gives back the room that padding took by itself.
  std::int64_t credit = initial;
  TimePoint topped_up;
};

/// One request and its response, on either side. Its owner derives from it for the events. None of its calls
/// parks, and all but `send` and `extend` do nothing while it is not open. It may be opened again once it has
/// closed.
class Stream : public Link<Stream>, public Link<Window> {
 public:
  /// A writer should wait while more than this is unsent.
  static constexpr std::size_t enough_to_send = std::size_t{64} * 1024;

  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  [[nodiscard]] bool is_open() const noexcept { return session_ != nullptr; }
  /// A client's: whether its head has left, or had when it closed.
  [[nodiscard]] bool was_sent() const noexcept;
  /// Whether the peer has ended its side.
  [[nodiscard]] bool has_all_input() const noexcept { return has_all_input_; }

  /// Adds `size` bytes to the body, for the caller to fill in at once. It may come before the head.
  [[nodiscard]] char* extend(std::size_t size);
  void send(std::string_view bytes) { bytes.copy(extend(bytes.size()), bytes.size()); }
  /// The same with no copy, while nothing else is unsent. `bytes` must last until it has left or closed.
  void lend(std::string_view bytes) noexcept;
  /// Ends our side after what is unsent, with whatever `add_trailers` then gives.
  void end() noexcept;
  [[nodiscard]] bool is_ending() const noexcept { return ends_; }
  [[nodiscard]] std::size_t unsent() const noexcept { return unsent_.size(); }
  /// Whether its own window lets it send, whatever the connection's does.
  [[nodiscard]] bool may_send() const noexcept;
  [[nodiscard]] std::size_t output_memory() const noexcept { return output_.capacity(); }

  /// So many bytes of `on_data` are no longer held unread, so the peer may send more.
  void consume(std::size_t bytes) noexcept {
    unread_ -= std::min(unread_, bytes);
    if (window_.credit + static_cast<std::int64_t>(unread_) <= static_cast<std::int64_t>(window_.size / 2))
      top_up();
  }
  /// What `on_data` has given and `consume` has not taken.
  [[nodiscard]] std::size_t unread() const noexcept { return unread_; }
  /// What the peer may still send.
  [[nodiscard]] std::size_t credit() const noexcept {
    return static_cast<std::size_t>(std::max<std::int64_t>(window_.credit, 0));
  }

  /// Closes it with RST_STREAM, and drops what is unsent. No event follows, not even `on_close`.
  void reset(std::uint32_t code = NGHTTP2_CANCEL) noexcept;

 protected:
  ~Stream() { reset(); }

  // The events may run in the scheduler's loop. They must not park, nor close the session. They may call the
  // functions above. Only `on_close` may destroy the stream. An exception fails the connection.

  /// Of a response's heads, or of trailers. The name is in lower case. The value may have outer spaces.
  virtual void on_field(std::string_view /*name*/, std::string_view /*value*/) {}
  /// `has_all_input` is already up to date. If the block `is_too_large`, some of its fields were dropped.
  virtual void on_fields_end(bool /*is_too_large*/) {}
  virtual void on_data(std::string_view piece) = 0;
  /// The peer has ended its side. This follows the last `on_data` or `on_fields_end`.
  virtual void on_input_end() = 0;
  /// `unsent` has shrunk.
  virtual void on_output() {}
  virtual void add_trailers(FieldList& /*trailers*/) {}
  /// How large a window it may have now. With zero, it must ask again by `consume(0)`.
  [[nodiscard]] virtual std::size_t allow_window(std::size_t wanted) noexcept { return wanted; }
  /// `credit` has grown.
  virtual void on_window() noexcept {}
  /// `why` is null if the peer had ended its side and nothing went wrong, though our own side may have been
  /// cut short. Otherwise it says whether the peer may have begun on the request. A reset has a code in
  /// errors.h, and the step "stream".
  virtual void on_close(const Error* why) noexcept = 0;

 private:
  friend class Session;
  friend struct Callbacks;

  void top_up() noexcept;
  void resume() noexcept;

  Session* session_ = nullptr;
  std::int32_t id_ = 0;
  bool was_sent_ = false;
  bool has_all_input_ = false;
  bool ends_ = false;
  bool is_deferred_ = false;  // nghttp2 has asked for more of the body than there was.
  std::uint32_t sent_in_turn_ = 0;
  std::string_view unsent_;  // Of `output_`, or lent.
  Buffer output_;
  std::size_t unread_ = 0;
  Window window_;
};

}  // namespace mt::detail::http2
