#pragma once

// The body of an echo request. It starts with the request's id, and every later word depends on the id and on
// its own place, so bytes that were swapped with another request's, or moved, show.

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace load {

inline constexpr std::size_t id_size = sizeof(std::uint64_t);

inline void fill_payload(std::span<char> body, std::uint64_t id) noexcept {
  constexpr std::uint64_t odd_step = 0x9e3779b97f4a7c15;
  std::uint64_t word = id;
  for (; body.size() >= id_size; body = body.subspan(id_size), word += odd_step)
    std::memcpy(body.data(), &word, id_size);
  std::memcpy(body.data(), &word, body.size());
}

/// Zero, which no request has, if `body` is too short.
[[nodiscard]] inline std::uint64_t id_of(std::string_view body) noexcept {
  std::uint64_t id = 0;
  if (body.size() >= id_size) std::memcpy(&id, body.data(), id_size);
  return id;
}

}  // namespace load
