// How nghttp2 is set up, and where its memory comes from.

#include <micro_thread/http/internal/http2/callbacks.h>

#include <micro_thread/base/detail/block_cache.h>

#include <cstring>

namespace mt::detail::http2 {
namespace {

/// Before each allocation stands its size, as nghttp2 frees without one.
constexpr std::size_t size_field = alignof(std::max_align_t);
/// Larger ones last as long as their connection, so rounding them up to a block would only waste memory.
constexpr std::size_t largest_block = 2048;

std::size_t& size_of(void* memory) noexcept {
  return *reinterpret_cast<std::size_t*>(static_cast<char*>(memory) - size_field);
}

template <class T, int (*Make)(T**), void (*Destroy)(T*)>
std::unique_ptr<T, void (*)(T*)> make_owned() noexcept {
  T* made = nullptr;
  return {Make(&made) == 0 ? made : nullptr, Destroy};
}

void set_options(nghttp2_option* options) noexcept {
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_no_closed_streams(options, 1);
  // Real peers send values with a space at one end, as gRPC allows. Each owner trims or refuses them.
  nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, 1);
  nghttp2_option_set_max_send_header_block_length(options, std::size_t{1} << 20U);
#ifdef MT_NGHTTP2_LIMITS_RESETS
  // It would end a connection on which many calls are cancelled. The server bounds its handlers instead.
  nghttp2_option_set_stream_reset_rate_limit(options, UINT32_MAX, UINT32_MAX);
#endif
}

}  // namespace

void* Callbacks::allocate(std::size_t size, void* owner) noexcept try {
  size += size_field;
  void* block = size <= largest_block ? allocate_block(size) : ::operator new(size);
  static_cast<Session*>(owner)->engine_memory_ += size;
  void* memory = static_cast<char*>(block) + size_field;
  size_of(memory) = size;
  return memory;
} catch (const std::bad_alloc&) {
  return nullptr;
}

void Callbacks::release(void* memory, void* owner) noexcept {
  if (memory == nullptr) return;
  std::size_t& size = size_of(memory);
  static_cast<Session*>(owner)->engine_memory_ -= size;
  size <= largest_block ? free_block(&size, size) : ::operator delete(&size);
}

void* Callbacks::allocate_cleared(std::size_t count, std::size_t size, void* owner) noexcept {
  void* memory = allocate(count * size, owner);
  return memory != nullptr ? std::memset(memory, 0, count * size) : nullptr;
}

void* Callbacks::reallocate(void* memory, std::size_t size, void* owner) noexcept {
  void* moved = allocate(size, owner);
  if (moved == nullptr || memory == nullptr) return moved;
  std::memcpy(moved, memory, std::min(size, size_of(memory) - size_field));
  release(memory, owner);
  return moved;
}

nghttp2_session* Callbacks::new_engine(Session& session) noexcept {
  const auto options = make_owned<nghttp2_option, nghttp2_option_new, nghttp2_option_del>();
  const auto table =
      make_owned<nghttp2_session_callbacks, nghttp2_session_callbacks_new, nghttp2_session_callbacks_del>();
  if (!options || !table) return nullptr;
  set_options(options.get());
  nghttp2_session_callbacks_set_on_begin_headers_callback(table.get(), on_begin_headers);
  nghttp2_session_callbacks_set_on_header_callback(table.get(), on_header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(table.get(), on_data);
  nghttp2_session_callbacks_set_on_frame_recv_callback(table.get(), on_frame);
  nghttp2_session_callbacks_set_on_stream_close_callback(table.get(), on_stream_close);
  nghttp2_session_callbacks_set_send_data_callback(table.get(), write_data);
  if (!session.options_.is_server)
    nghttp2_session_callbacks_set_before_frame_send_callback(table.get(), before_clients_frame);
  nghttp2_session_callbacks_set_on_frame_send_callback(table.get(), on_frame_sent);
  nghttp2_session_callbacks_set_on_frame_not_send_callback(table.get(), on_frame_not_sent);
  nghttp2_mem memory{&session, allocate, release, allocate_cleared, reallocate};
  const auto make = session.options_.is_server ? nghttp2_session_server_new3 : nghttp2_session_client_new3;
  nghttp2_session* engine = nullptr;
  return make(&engine, table.get(), &session, options.get(), &memory) == 0 ? engine : nullptr;
}

}  // namespace mt::detail::http2
