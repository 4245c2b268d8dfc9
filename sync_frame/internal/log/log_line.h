#pragma once

#include <micro_thread/base/detail/request_data.h>
#include <sync_frame/log.h>

#include <optional>
#include <span>

namespace mt::detail::frame {

/// Who a line was written for.
struct LogSource {
  std::optional<std::size_t> worker{};
  std::optional<std::uint64_t> request{};
  SpanIds trace{};
};

/// The part of a line after its time and level. It is cut so that a pipe takes the line in one piece.
[[nodiscard]] std::string log_payload(bool json, const LogSource& source, std::string_view message,
                                      std::span<const log::Field> fields = {});

}  // namespace mt::detail::frame
