#pragma once

#include <micro_thread/net/endpoint.h>
#include <micro_thread/redis/reply.h>

namespace mt::detail::redis {

using mt::redis::Code;

/// An error reply as an Error, with all of `text` as its peer's message. It counts as sent, unless it is the
/// server's own word that it did not run the command: a refusal, NOAUTH, NOSCRIPT, MOVED, ASK, TRYAGAIN or
/// CLUSTERDOWN. A script may return an error that begins alike after it has written, so the whole wording is
/// checked.
[[nodiscard]] Error error_of(std::string_view text) noexcept;
/// The reply, or if it is an error reply, that as an Error from `peer`.
[[nodiscard]] Result<Reply> outcome_of(Reply&& reply, const Endpoint& peer) noexcept;

/// Whether the server would not run the command for now, though another server or a later try may: READONLY,
/// LOADING, MASTERDOWN or BUSY.
[[nodiscard]] bool is_refusal(const Error& error) noexcept;

/// One outcome for each command of a batch, in order.
using Outcomes = std::vector<Result<Reply>>;

/// What a transaction comes to, from the outcomes of MULTI, its commands and EXEC: EXEC's array; or the first
/// error that made the server drop it, such as MOVED; or `Code::conflict` for a nil.
[[nodiscard]] Result<Reply> outcome_of_transaction(std::span<Result<Reply>> outcomes) noexcept;
/// Only that error, if there is one.
[[nodiscard]] std::optional<Error> transaction_failure(std::span<const Result<Reply>> outcomes) noexcept;

}  // namespace mt::detail::redis
