#include <micro_thread/http/client.h>

#include <micro_thread/base/detail/check.h>
#include <micro_thread/http/detail/text.h>
#include <micro_thread/http/internal/client_state.h>

struct mt::detail::http::SharedClient {
  explicit SharedClient(mt::http::ClientOptions options) : state(new ClientState(std::move(options))) {}
  boost::intrusive_ptr<ClientState> state;
};

namespace mt::http {
namespace {

using detail::http::Answer;
using detail::http::Call;
using detail::http::ClientState;

/// A body that had to be read before its response was returned.
class HeldBody final : public detail::http::BodySource {
 public:
  explicit HeldBody(std::string bytes) noexcept : bytes_(std::move(bytes)) {}
  Result<std::string_view> read(Deadline /*deadline*/) override { return std::exchange(unread_, {}); }

 private:
  std::string bytes_;
  std::string_view unread_ = bytes_;
};

struct DefaultClient final : detail::Attachment {
  explicit DefaultClient(detail::Scheduler& /*scheduler*/) {}
  Client client;
};

template <class Use>
auto with_default_client(Use use) -> std::invoke_result_t<Use, const Client&> {
  detail::Scheduler* scheduler = detail::Scheduler::current();
  if (scheduler == nullptr) return detail::no_scheduler("call");
  return use(scheduler->attachment<DefaultClient>().client);
}

bool is_safe_method(std::string_view method) noexcept {
  return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "TRACE";
}

Result<void> perform(ClientState& state, const Request& request, Deadline deadline, bool is_open,
                     Answer& answer) {
  if (!detail::http::is_token(request.method) || request.method == "CONNECT") {
    return detail::fail_fairly(Error(std::errc::invalid_argument, "check the method")
                                   .with_reason("it must be one word, such as GET, and not CONNECT"));
  }
  const bool streams = static_cast<bool>(request.stream);
  Call call{.method = request.method,
            .headers = request.headers,
            .body = request.body,
            .stream = streams ? &request.stream : nullptr,
            .length = streams ? request.stream_size : request.body.size(),
            .key = request.key,
            .whole_limit = request.max_response.value_or(state.options().max_response),
            .streamed_limit = request.max_response.value_or(UINT64_MAX),
            .is_idempotent = !streams && request.idempotent.value_or(is_safe_method(request.method)),
            .is_duplex = streams && is_open && request.duplex};
  if (is_open) call.body_timing.emplace();
  return state.perform(call, request.url, request.query, deadline, answer);
}

Result<Response> perform_whole(ClientState& state, Call& call, std::string_view url, Deadline deadline) {
  call.length = call.body.size();
  call.whole_limit = state.options().max_response;
  Answer answer;
  if (const Result<void> done = state.perform(call, url, {}, deadline, answer); !done) return done.error();
  return std::move(answer.response);
}

}  // namespace

Client::Client(ClientOptions options)
    : shared_(std::make_shared<detail::http::SharedClient>(std::move(options))) {}

Client::Client(std::string_view url) : Client(ClientOptions{.url = std::string(url)}) {}

Result<Response> Client::get(std::string_view url, Deadline deadline) const {
  Call call{.method = "GET", .is_idempotent = true};
  return perform_whole(*shared_->state, call, url, deadline);
}

Result<Response> Client::post(std::string_view url, std::string_view content_type, std::string_view body,
                              Deadline deadline) const {
  const HttpFields::value_type type("Content-Type", content_type);
  Call call{.method = "POST", .headers = {&type, content_type.empty() ? 0U : 1U}, .body = body};
  return perform_whole(*shared_->state, call, url, deadline);
}

Result<Response> Client::send(const Request& request, Deadline deadline) const {
  Answer answer;
  if (const Result<void> done = perform(*shared_->state, request, deadline, false, answer); !done)
    return done.error();
  return std::move(answer.response);
}

Result<StreamedResponse> Client::open(const Request& request, Deadline deadline) const {
  Answer answer;
  if (const Result<void> done = perform(*shared_->state, request, deadline, true, answer); !done)
    return done.error();
  if (!answer.rest) answer.rest = std::make_unique<HeldBody>(std::move(answer.response.body));
  return StreamedResponse{std::move(answer.response), BodyReader(std::move(answer.rest))};
}

Result<void> Client::configure(ClientOptions options) try {
  if (shared_->state->is_on_another_scheduler())
    return Error(Errc::wrong_scheduler, "configure an HTTP client");
  shared_->state = new ClientState(std::move(options), shared_->state.get());
  return {};
} catch (const BadResult& flaw) {
  return flaw.error();
}

BackendStats Client::stats() const {
  detail::check(detail::Scheduler::current() == nullptr || !shared_->state->is_on_another_scheduler(),
                "an HTTP client was used from outside its scheduler");
  return shared_->state->stats();
}

Result<Response> get(std::string_view url, Deadline deadline) {
  return with_default_client([&](const Client& client) { return client.get(url, deadline); });
}

Result<Response> post(std::string_view url, std::string_view content_type, std::string_view body,
                      Deadline deadline) {
  return with_default_client(
      [&](const Client& client) { return client.post(url, content_type, body, deadline); });
}

Result<Response> send(const Request& request, Deadline deadline) {
  return with_default_client([&](const Client& client) { return client.send(request, deadline); });
}

Result<StreamedResponse> open(const Request& request, Deadline deadline) {
  return with_default_client([&](const Client& client) { return client.open(request, deadline); });
}

}  // namespace mt::http
