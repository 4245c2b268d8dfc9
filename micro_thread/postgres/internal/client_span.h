#pragma once

#include <micro_thread/postgres/error.h>
#include <micro_thread/span/detail/conventions.h>

namespace mt::detail::postgres {

/// `operation` is the statement's first word. The rest is left out, as it may hold a secret.
inline void describe_statement(SpanRecord& span, std::string_view operation, const Error* failure) {
  describe_database(span, "postgresql", operation);
  if (failure == nullptr) return;
  span.fail(*failure);
  if (const std::string state = mt::postgres::sqlstate(*failure); !state.empty())
    span.set("db.response.status_code", state);
}

}  // namespace mt::detail::postgres
