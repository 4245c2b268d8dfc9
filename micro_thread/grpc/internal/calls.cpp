// Where the generated clients come in, and the interceptors around their calls.

#include <micro_thread/client/internal/call_timeout.h>
#include <micro_thread/grpc/internal/streaming_call.h>
#include <micro_thread/grpc/internal/unary_call.h>
#include <micro_thread/sched/current.h>

namespace mt::detail::grpc {
namespace {

using mt::grpc::ClientCall;
using Innermost = FunctionRef<Result<void>(ClientCall& call)>;

Result<void> run_interceptors(std::span<const mt::grpc::Interceptor> rest, ClientCall& call,
                              Innermost perform) {
  if (rest.empty()) return perform(call);
  return rest.front()(call, [&] { return run_interceptors(rest.subspan(1), call, perform); });
}

/// Succeeds only if the latest `perform` has, as otherwise there is no reply and no stream to give.
[[gnu::noinline]] Result<void> intercept(const Setup& setup, const Method& method, const Message* request,
                                         Deadline deadline, const mt::grpc::CallOptions& options,
                                         Innermost perform) {
  ClientCall seen{method.path, std::min(deadline, current_deadline()), options, request};
  bool has_succeeded = false;
  Result<void> done = run_interceptors(setup.options.interceptors, seen, [&](ClientCall& call) {
    if (call.request == nullptr || request == nullptr) call.request = request;
    call.response = nullptr;
    Result<void> performed = perform(call);
    has_succeeded = performed.has_value();
    return performed;
  });
  if (!done)
    return fail_fairly(done.error().peer().empty() ? done.error().with_peer(method.path) : done.error());
  if (has_succeeded) return {};
  return fail_fairly(status_error(Code::internal, "call")
                         .with_peer(method.path)
                         .with_reason("an interceptor returned success, but its `next` had not succeeded"));
}

Result<std::unique_ptr<ClientStream>> open_stream(const SetupPointer& setup, const Method& method,
                                                  const Message* request, Deadline deadline,
                                                  const mt::grpc::CallOptions& options) {
  auto stream = std::make_unique<StreamingCall>(setup, method, options);
  if (const Result<void> opened = stream->open(request, deadline, options.metadata); !opened)
    return opened.error();
  return std::unique_ptr<ClientStream>(std::move(stream));
}

}  // namespace

Result<void> Calls::call(const Channel& channel, const Method& method, const Message& request,
                         Message& response, Deadline deadline, const Options& options) {
  ChannelState& state = state_of(channel);
  if (!state.is_on_its_scheduler()) [[unlikely]] {
    if (auto bound = state.bind_to_scheduler(); !bound)
      return fail_fairly(bound.error().with_peer(method.path));
  }
  const SetupPointer setup = state.setup();
  if (setup->options.interceptors.empty())
    return call_unary(*setup, method, request, response, deadline, options);
  deadline = with_timeout(deadline, setup->options.timeout);
  return intercept(*setup, method, &request, deadline, options, [&](ClientCall& seen) {
    Result<void> done = call_unary(*setup, method, *seen.request, response, seen.deadline, seen.options);
    if (done) seen.response = &response;
    return done;
  });
}

Result<std::unique_ptr<ClientStream>> Calls::open(const Channel& channel, const Method& method,
                                                  const Message* request, Deadline deadline,
                                                  const Options& options) {
  ChannelState& state = state_of(channel);
  if (!state.is_on_its_scheduler()) [[unlikely]] {
    if (auto bound = state.bind_to_scheduler(); !bound)
      return fail_fairly(bound.error().with_peer(method.path));
  }
  const SetupPointer setup = state.setup();
  if (setup->options.interceptors.empty()) return open_stream(setup, method, request, deadline, options);
  std::unique_ptr<ClientStream> stream;
  const Result<void> done = intercept(*setup, method, request, deadline, options, [&](ClientCall& seen) {
    return open_stream(setup, method, seen.request, seen.deadline, seen.options)
        .map([&](std::unique_ptr<ClientStream> opened) { stream = std::move(opened); });
  });
  if (!done) return done.error();
  return stream;
}

}  // namespace mt::detail::grpc
