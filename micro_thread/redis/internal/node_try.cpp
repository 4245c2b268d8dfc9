#include <micro_thread/redis/internal/node_try.h>

#include <micro_thread/redis/internal/client_span.h>
#include <micro_thread/redis/internal/shared_connections.h>

namespace mt::detail::redis {
namespace {

/// The refusal, if there was one and nothing else in the batch can have changed anything.
std::optional<Error> refusal_of(const Batch& batch, std::span<const Result<Reply>> outcomes) noexcept {
  std::optional<Error> refusal;
  const std::size_t plain = batch.transaction().value_or(batch.size());
  for (std::size_t place = 0; place < plain; ++place) {
    if (!outcomes[place] && is_refusal(outcomes[place].error())) {
      refusal = outcomes[place].error();
    } else if (command_rows()[batch.rows()[place]].use != CommandRow::Use::read) {
      return std::nullopt;
    }
  }
  if (!batch.transaction()) return refusal;
  refusal = transaction_failure(outcomes.subspan(plain));
  return refusal && is_refusal(*refusal) ? refusal : std::nullopt;
}

}  // namespace

void NodeTry::start() {
  ++starts;
  if (batch != nullptr) {
    outcomes.clear();
    outcomes.reserve(batch->size());
  }
  static_cast<ChannelSet&>(*replica).start(*this);
}

void NodeTry::withdraw() noexcept {
  if (batch != nullptr && channel != nullptr)
    static_cast<SharedConnection*>(channel)->skip_replies(number, batch->size() - outcomes.size());
  static_cast<ChannelSet&>(*replica).withdraw(*this);
}

std::string_view NodeTry::name() const noexcept {
  return command != nullptr ? shown_name(*command) : batch->transaction() ? "MULTI" : "pipeline";
}

void NodeTry::describe(SpanRecord& its_span, const Error* failure) const {
  if (batch != nullptr) return describe_batch(its_span, *batch, outcomes);
  describe_database(its_span, "redis", shown_name(*command));
  if (failure == nullptr && answer && !answer->has_value()) its_span.fail(answer->error());
}

bool NodeTry::take(Reply&& next) noexcept {
  if (batch == nullptr) {
    answer.emplace(outcome_of(std::move(next), replica->target.address));
    return true;
  }
  outcomes.push_back(outcome_of(std::move(next), replica->target.address));
  return outcomes.size() == batch->size();
}

void NodeTry::settle() noexcept {
  if (batch == nullptr && answer->has_value()) [[likely]]
    return finish();
  const std::optional<Error> refusal = batch != nullptr ? refusal_of(*batch, outcomes) : answer->error();
  if (!refusal || !is_refusal(*refusal)) return finish();
  sent = false;
  shuns_replica = true;
  fail(*refusal);
}

}  // namespace mt::detail::redis
