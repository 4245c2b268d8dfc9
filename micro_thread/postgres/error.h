#pragma once

#include <micro_thread/base/result.h>

namespace mt::postgres {

/// Its values are SQLSTATEs, read as numbers in base 36.
const std::error_category& error_category() noexcept;

/// Such as "23505". Empty if the server did not send the error.
[[nodiscard]] std::string sqlstate(const Error& error);

}  // namespace mt::postgres
