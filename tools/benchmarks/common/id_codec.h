#pragma once

#include <common/exchange.h>
#include <micro_thread/client/codec.h>

namespace bench {

/// For a Request, with the id in its last four bytes. So the check of a reply also sees whose it is.
inline mt::Codec id_codec() {
  constexpr std::size_t id_at = message_size - sizeof(std::uint32_t);
  const auto read = [](std::string_view frame) {
    std::uint32_t id = 0;
    std::memcpy(&id, &frame[id_at], sizeof id);
    return id;
  };
  const auto write = [](mt::Buffer& frame, std::uint64_t id) {
    const auto field = static_cast<std::uint32_t>(id);
    std::memcpy(frame.data() + id_at, &field, sizeof field);
  };
  return {.framing = mt::framing::fixed(message_size), .read_id = read, .write_id = write};
}

}  // namespace bench
