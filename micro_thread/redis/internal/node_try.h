#pragma once

#include <micro_thread/client/internal/backend/channel_try.h>
#include <micro_thread/redis/internal/batch.h>
#include <micro_thread/redis/internal/error_reply.h>

namespace mt::detail::redis {

/// A try of one command, or of a batch. An error reply is a success to the call policy, unless it is a
/// refusal.
struct NodeTry final : ChannelTry {
  explicit NodeTry(const Command& its_command) noexcept
      : ChannelTry(CommandAccess::encoded(its_command), 0), command(&its_command) {}
  explicit NodeTry(const Batch& its_batch) noexcept : ChannelTry(its_batch.bytes(), 0), batch(&its_batch) {}

  void start() override;
  void withdraw() noexcept override;
  [[nodiscard]] std::string_view name() const noexcept override;
  void describe(SpanRecord& its_span, const Error* failure) const override;

  /// Takes its next reply, and gives whether that was the last.
  [[nodiscard]] bool take(Reply&& next) noexcept;
  /// After the last reply: finishes, or fails unsent if the server has refused it and changed nothing.
  void settle() noexcept;

  const Command* command = nullptr;
  std::optional<Result<Reply>> answer;
  const Batch* batch = nullptr;
  Outcomes outcomes;
  unsigned starts = 0;
};

}  // namespace mt::detail::redis
