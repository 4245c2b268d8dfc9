#pragma once

#include <micro_thread/http/detail/http2/session.h>
#include <micro_thread/sched/internal/scheduler.h>

namespace mt::detail::http2 {

inline constexpr std::array<std::uint8_t, 8> shutdown_ping{'s', 'h', 'u', 't', 'd', 'o', 'w', 'n'};
inline constexpr std::array<std::uint8_t, 8> last_ping{'f', 'a', 'r', 'e', 'w', 'e', 'l', 'l'};

/// What nghttp2 calls. Each function's last argument is the Session.
struct Callbacks {
  /// Null if there is no memory.
  [[nodiscard]] static nghttp2_session* new_engine(Session& session) noexcept;
  [[nodiscard]] static const nghttp2_data_provider* body_provider() noexcept;

 private:
  using Bytes = const std::uint8_t*;

  static void* allocate(std::size_t size, void* owner) noexcept;
  static void release(void* memory, void* owner) noexcept;
  static void* allocate_cleared(std::size_t count, std::size_t size, void* owner) noexcept;
  static void* reallocate(void* memory, std::size_t size, void* owner) noexcept;

  static int on_begin_headers(nghttp2_session* engine, const nghttp2_frame* frame, void* owner) noexcept;
  static int on_header(nghttp2_session* engine, const nghttp2_frame* frame, Bytes name, std::size_t name_size,
                       Bytes value, std::size_t value_size, std::uint8_t flags, void* owner) noexcept;
  static int on_data(nghttp2_session* engine, std::uint8_t flags, std::int32_t id, Bytes data,
                     std::size_t size, void* owner) noexcept;
  static int on_frame(nghttp2_session* engine, const nghttp2_frame* frame, void* owner) noexcept;
  static void on_headers_end(Session& session, const nghttp2_frame& frame);
  static void on_data_end(Session& session, const nghttp2_frame& frame);
  static void on_control_frame(Session& session, const nghttp2_frame& frame);
  static int on_stream_close(nghttp2_session* engine, std::int32_t id, std::uint32_t code,
                             void* owner) noexcept;

  static ssize_t measure_data(nghttp2_session* engine, std::int32_t id, std::uint8_t* room, std::size_t most,
                              std::uint32_t* flags, nghttp2_data_source* source, void* owner) noexcept;
  static int write_data(nghttp2_session* engine, nghttp2_frame* frame, Bytes header, std::size_t size,
                        nghttp2_data_source* source, void* owner) noexcept;
  static int before_clients_frame(nghttp2_session* engine, const nghttp2_frame* frame, void* owner) noexcept;
  static int on_frame_sent(nghttp2_session* engine, const nghttp2_frame* frame, void* owner) noexcept;
  static int on_frame_not_sent(nghttp2_session* engine, const nghttp2_frame* frame, int why,
                               void* owner) noexcept;
};

class Session::Flusher final : public RoundHook {
 public:
  explicit Flusher(Session& session) noexcept : session_(session) {}
  Flusher(const Flusher&) = delete;
  Flusher& operator=(const Flusher&) = delete;
  ~Flusher() { unlink(); }

  void on_round_end() noexcept override { session_.flush(); }

  Scheduler& scheduler = *Scheduler::current();

 private:
  Session& session_;
};

[[nodiscard]] inline std::string_view as_text(const std::uint8_t* bytes, std::size_t size) noexcept {
  return {reinterpret_cast<const char*>(bytes), size};
}

/// Null once its owner has reset it.
[[nodiscard]] inline Stream* find_stream(nghttp2_session* engine, std::int32_t id) noexcept {
  return static_cast<Stream*>(nghttp2_session_get_stream_user_data(engine, id));
}

}  // namespace mt::detail::http2
