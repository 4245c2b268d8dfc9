#include <micro_thread/http/detail/text.h>
#include <micro_thread/sched/current.h>
#include <sync_frame/grpc/internal/standard/json_call.h>
#include <sync_frame/grpc/internal/standard/standard.h>
#include <sync_frame/internal/http/status.h>
#include <sync_frame/internal/worker/worker.h>

namespace mt::detail::frame {
namespace {

bool is_from_another_site(const HttpRequest& request) {
  if (const auto site = request.header("Sec-Fetch-Site")) return site != "same-origin" && site != "none";
  const std::optional<std::string_view> origin = request.header("Origin");
  if (!origin) return false;
  const std::size_t scheme_end = origin->find("://");
  return scheme_end == std::string_view::npos ||
         !http::equal_in_any_case(origin->substr(scheme_end + 3), request.header("Host").value_or("?"));
}

/// The response to a request that must not reach the handler.
std::optional<HttpResponse> refusal_of(const HttpRequest& request, std::size_t max_receive, JsonCall& call) {
  using grpc::Code;
  const std::string_view type = http::media_type(request.header("Content-Type").value_or(""));
  const auto is_type = [&](std::string_view other) { return http::equal_in_any_case(type, other); };
  // A page of any site can make a browser send the other types, with its cookies and without asking first.
  if (!is_type("application/json")) {
    if (!type.empty() && !is_type("application/x-www-form-urlencoded") && !is_type("text/plain")) {
      return call.failure({Code::invalid_argument,
                           "the Content-Type must be application/json, or else "
                           "application/grpc over HTTP/2"},
                          415);
    }
    if (is_from_another_site(request))
      return call.failure({Code::permission_denied, "another site must send application/json"}, 403);
  }
  if (!http::equal_in_any_case(request.header("Content-Encoding").value_or("identity"), "identity"))
    return call.failure({Code::invalid_argument, "the JSON must not have a Content-Encoding"}, 415);
  if (request.body.size() > max_receive) {
    return call.failure(
        {Code::resource_exhausted, fmt::format("the request is too large (limit {})", max_receive)}, 413);
  }
  return std::nullopt;
}

// The dispatcher would log and count these, but would not answer in JSON.
void note_failure(const char* verb, std::string_view why) {
  ServeContext& context = Worker::current().context();
  context.failures.print("the handler {}: {}", verb, why);
  context.admission.count_failure();
}

Error noted(const char* verb, const Error& error) {
  if (!grpc::is_status(error) && !as_response(error)) note_failure(verb, error.message());
  return error;
}

Result<void> run_json_call(const grpc::Service& service, const grpc::ServerMethod& method,
                           const HttpRequest& request, JsonCall& call) try {
  const std::optional<std::string_view> asked = request.header("grpc-timeout");
  const std::optional<Duration> timeout = asked ? grpc::parse_timeout(*asked) : Duration::max();
  if (!timeout) return mt::grpc::error(grpc::Code::invalid_argument, "grpc-timeout is malformed");
  if (*timeout == Duration()) return mt::grpc::error(grpc::Code::deadline_exceeded, "grpc-timeout is zero");
  const DeadlineScope budget(*timeout);
  const grpc::CallScope scope(call);
  const Result<void> done = method.run(service, call);
  return done ? done : noted("failed", done.error());
} catch (const BadResult& thrown) {
  return noted("threw", thrown.error());
} catch (...) {
  note_failure("threw", exception_text());
  return Error(Errc::threw, "handler");
}

}  // namespace

HttpHandler json_handler(const Blueprint& blueprint, const grpc::Service& service,
                         const grpc::ServerMethod& method) {
  return [&blueprint, &service, &method](const HttpRequest& request) -> Result<HttpResponse> {
    const auto settings = blueprint.config.peek()->grpc;
    if (!settings.json || definition_of(service).descriptors == nullptr) return status_response(404);
    JsonCall call(method.method.path, request, settings.max_send);
    if (auto refusal = refusal_of(request, settings.max_receive, call)) return *std::move(refusal);
    const Result<void> done = run_json_call(service, method, request, call);
    if (done) return call.success();
    const CallStatus status = status_of(done.error());
    return call.failure(status, http_status_of(status.code));
  };
}

}  // namespace mt::detail::frame
