#pragma once

#include <micro_thread/redis/internal/batch.h>
#include <micro_thread/redis/internal/command_table.h>
#include <micro_thread/span/detail/conventions.h>

namespace mt::detail::redis {

/// Keys and values are left out, as they may be secret. It has failed if any of its commands has.
inline void describe_batch(SpanRecord& span, const Batch& batch, std::span<const Result<Reply>> outcomes) {
  const std::string_view only = batch.size() == 1 ? command_rows()[batch.rows().front()].name : "PIPELINE";
  describe_database(span, "redis", batch.transaction() ? "MULTI" : only);
  if (batch.size() > 1) span.set("db.operation.batch.size", static_cast<std::int64_t>(batch.size()));
  for (const Result<Reply>& outcome : outcomes) {
    if (!outcome) return span.fail(outcome.error());
  }
}

}  // namespace mt::detail::redis
