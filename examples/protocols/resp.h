#pragma once

// Redis's protocol, RESP2, but for replies that are arrays.

#include <micro_thread/net/framing.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace resp {

/// The request for a command such as `{"GET", key}`.
[[nodiscard]] std::string command(std::initializer_list<std::string_view> words);

/// Finds the end of a status, an error, an integer or a bulk string. Anything else is a bad frame.
[[nodiscard]] const mt::Framing& framing();

/// What a whole reply holds, if it is a bulk string and not nil.
[[nodiscard]] std::optional<std::string_view> bulk_string(std::string_view reply);

}  // namespace resp
