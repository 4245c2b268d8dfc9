#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

struct Dwfl;

namespace mt::detail {

inline constexpr std::size_t most_frames = 48;

/// Names code addresses of this process. It reads files, so keep it off a scheduler.
class Symbols {
 public:
  /// Such as `handle(Request&) at server.cpp:12`, or `libz.so.1+0x3a10` where there is no symbol.
  [[nodiscard]] const std::string& name(std::uintptr_t address);
  /// The frames' names, without those of the switch and the scheduler at either end.
  [[nodiscard]] std::vector<std::string> backtrace(std::span<const std::uintptr_t> frames);

 private:
  struct End {
    void operator()(Dwfl* session) const noexcept;
  };

  [[nodiscard]] std::string look_up(std::uintptr_t address);

  std::unique_ptr<Dwfl, End> session_;
  std::unordered_map<std::uintptr_t, std::string> known_;
};

}  // namespace mt::detail
