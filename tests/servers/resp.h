#pragma once

// Redis's protocol, RESP2, for tests that must reach a real server without the Redis client.

#include <micro_thread/client/codec.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace resp {

/// The request for a command such as `{"GET", key}`.
[[nodiscard]] std::string command(std::initializer_list<std::string_view> words);

/// Finds the end of a request or a reply.
[[nodiscard]] const mt::Framing& framing();

/// Replies come in order. It is for commands that get one reply at once, so not `SUBSCRIBE` or `BLPOP`, and
/// that change nothing about their connection, so not `MULTI` or `SELECT`.
[[nodiscard]] mt::Codec codec();

/// What a whole reply holds, if it is a bulk string and not nil.
[[nodiscard]] std::optional<std::string_view> bulk_string(std::string_view reply);

}  // namespace resp
