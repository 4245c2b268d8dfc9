#include <micro_thread/grpc/internal/unary_call.h>

#include <micro_thread/client/internal/call_timeout.h>
#include <micro_thread/grpc/internal/session_set.h>
#include <micro_thread/span/detail/conventions.h>

namespace mt::detail::grpc {
namespace {

class UnaryTry;

/// What the tries of one call have in common.
struct UnaryCall {
  Request request;
  Buffer body{};
  UnaryTry* last_to_end = nullptr;
};

class UnaryTry final : public Try, Exchange {
 public:
  UnaryTry(UnaryCall& call, mt::grpc::ReplyInfo* info) noexcept : Exchange(call.request, info), call_(call) {}

  using Exchange::take_message;
  [[nodiscard]] const std::optional<Error>& failure() const noexcept { return failure_; }

 private:
  std::string_view name() const noexcept override { return request_.method.path; }

  void start() override {
    if (std::exchange(is_used_, true)) clear();
    span_id_ = span != nullptr ? span->ids.span : 0;
    lend(call_.body);
    end();
    begin(static_cast<SessionSet&>(*replica), started, deadline);
  }

  void describe(SpanRecord& its_span, const Error* why) const override {
    if (failure_) {  // A status that is an answer is no failure to the policy.
      why = &*failure_;
      its_span.fail(*why);
    }
    describe_grpc(its_span, name(), static_cast<int>(why != nullptr ? mt::grpc::code_of(*why) : Code::ok));
  }

  void withdraw() noexcept override {
    sent = abandon() || failure_;
    call_.last_to_end = this;
  }

  bool is_wanted(TimePoint time) const noexcept override { return time < deadline && !caller->sees_cancel(); }
  void on_placed() noexcept override { sent = true; }

  void on_end(Verdict verdict) noexcept override {
    if (verdict == Verdict::answered) return finish();
    if (verdict == Verdict::late) return;  // The policy ends it at its deadline, and judges it as a timeout.
    call_.last_to_end = this;
    sent = failure_->may_have_been_sent();
    non_retryable = verdict == Verdict::lasting || verdict == Verdict::blameless;
    blameless = verdict == Verdict::blameless;
    fail(*failure_);
  }

  UnaryCall& call_;
  bool is_used_ = false;
};

Result<void> prepare_call(UnaryCall& call, const Message& request, const mt::grpc::CallOptions& options) {
  if (!options.metadata.empty()) {
    if (auto added = call.request.add_metadata(options.metadata); !added) return added;
  }
  OutgoingMessage message;
  if (auto prepared = message.prepare(request, call.request.setup.options.max_send, call.request.gzip);
      !prepared)
    return prepared;
  call.body.resize(message.size());
  message.write(call.body.data());
  return {};
}

/// `infos` has room for what each try hears, or is null.
Result<void> run_tries(UnaryCall& call, Message& response, Deadline deadline,
                       const mt::grpc::CallOptions& options, mt::grpc::ReplyInfo* infos) {
  UnaryTry first(call, infos);
  UnaryTry second(call, infos != nullptr ? infos + 1 : nullptr);
  const Result<Try*> winner = run_call(*call.request.setup.group, first, second, deadline,
                                       {.idempotent = call.request.is_idempotent, .key = options.key});
  UnaryTry* last = winner ? static_cast<UnaryTry*>(*winner) : call.last_to_end;
  if (infos != nullptr && last != nullptr) *options.info = std::move(infos[last == &first ? 0 : 1]);
  if (!winner) {
    const Error& why = winner.error();
    if (last == nullptr || !last->failure() || why == Errc::cancelled) return why;
    return last->failure()->with_sent(why.may_have_been_sent());
  }
  if (last->failure()) return *last->failure();
  bool ignored = false;
  const Result<void> taken =
      last->take_message(response, infos != nullptr ? options.info->was_compressed : ignored);
  if (!taken) return taken.error().with_sent();
  return {};
}

[[gnu::noinline]] Result<void> run_tries_with_info(UnaryCall& call, Message& response, Deadline deadline,
                                                   const mt::grpc::CallOptions& options) {
  std::array<mt::grpc::ReplyInfo, 2> infos;
  return run_tries(call, response, deadline, options, infos.data());
}

[[gnu::cold]] Error count_failure(const Request& request, const Error& why) noexcept {
  request.setup.group->count(request.method.path, mt::grpc::code_of(why));
  return request.named(why);
}

}  // namespace

Result<void> call_unary(const Setup& setup, const Method& method, const Message& request, Message& response,
                        Deadline deadline, const mt::grpc::CallOptions& options) {
  GroupState& group = setup.group->group;
  deadline = with_timeout(deadline, setup.options.timeout);
  if (options.info != nullptr) *options.info = {};
  UnaryCall call{{setup, method, options}};
  if (const Result<void> prepared = prepare_call(call, request, options); !prepared) {
    ++group.stats.calls;
    ++group.stats.failed;
    return fail_fairly(count_failure(call.request, prepared.error()));
  }
  const Result<void> done = options.info != nullptr ? run_tries_with_info(call, response, deadline, options)
                                                    : run_tries(call, response, deadline, options, nullptr);
  if (!done) return count_failure(call.request, done.error());
  setup.group->count(method.path, Code::ok);
  return {};
}

}  // namespace mt::detail::grpc
