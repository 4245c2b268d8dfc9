// A call's life.

#include <sync_frame/grpc/internal/calls/call.h>

#include <sync_frame/internal/http/chain.h>
#include <sync_frame/internal/http2/connection.h>

namespace mt::detail::frame {
namespace {

using grpc::Code;

bool lists_gzip(std::string_view encodings) noexcept {
  while (!encodings.empty()) {
    if (http::trim(http::cut(encodings, ',')) == "gzip") return true;
  }
  return false;
}

}  // namespace

std::string Call::describe() const {
  return method_.is_streaming() ? "" : fmt::format("call of {} ({})", method_.path, to_string(code_));
}

const Error& Call::fail(const Error& why) noexcept {
  if (!failure_) failure_ = std::make_unique<Error>(why);
  input_.notify_all();
  return *failure_;
}

void Call::read_headers() {
  for (const auto& [its_name, value] : request.headers) {
    const std::string_view header = its_name;
    if (header == "grpc-timeout") {
      const std::optional<Duration> asked = grpc::parse_timeout(value);
      if (!asked) fail(mt::grpc::error(Code::internal, "the grpc-timeout is malformed"));
      time_left = asked.value_or(Duration::max());
      timeout = Duration::max();
    } else if (header == "grpc-accept-encoding") {
      accepts_gzip_ = accepts_gzip_ || lists_gzip(value);
    } else if (header == "grpc-encoding") {
      encoding_ = grpc::parse_encoding(value);
      accepts_gzip_ = accepts_gzip_ || encoding_ == grpc::Encoding::gzip;
    }
  }
}

void Call::begin(bool /*has_body*/) {
  const Config& config = *connection_.context->config;
  max_receive_ = config.grpc.max_receive;
  compresses_ = config.grpc.gzip;
  route = table_.route_of(method_);
  if (method_.is_streaming()) timeout = Duration::max();
  read_headers();
  if (method_.options.timeout) timeout = method_.options.timeout;
  concurrency = method_.options.max_in_flight.value_or(SIZE_MAX);
  connection_.router().find_middleware(request.target, match);
  for (const mt::http::Middleware& own : method_.options.middleware) match.middleware.push_back(&own);

  // Even a call that cannot succeed goes through the middleware, so that a stranger learns nothing from it.
  if (const std::optional<Error>& flaw = connection_.head().flaw) fail(*flaw);
  if (method_.service == nullptr) {
    fail(mt::grpc::error(Code::unimplemented, fmt::format("there is no method {}", request.target)));
  } else {
    request.route = method_.path;
  }
  const bool starts_now = failure_ || method_.client_streams || Chain::starts_at_head(match);
  wants_input_ = !starts_now;
  if (starts_now) start();
}

Result<void> Call::serve() try {
  cancel_at_peer_close();
  if (method_.is_streaming()) connection_.context->admission.stop_measuring(*this);
  const Result<void> done = match.middleware.empty() ? run_method() : run_middleware();
  if (done && !has_ended_) end_call(Code::ok);
  return done || end_quietly(done.error()) ? Result<void>() : done;
} catch (const BadResult& thrown) {
  if (!end_quietly(thrown.error())) throw;
  return {};
}

Result<void> Call::run_middleware() {
  Result<HttpResponse> response = Chain::run(*this);
  if (!response) return response.error();
  const bool is_refused = !has_succeeded_ || response->status != 200;
  for (auto& [header, value] : response->headers) {
    if (auto allowed = check_header(header, value); !allowed) return allowed;
    if (!http::equal_in_any_case(header, "content-type"))
      added_headers.emplace_back(header, std::move(value));
  }
  if (is_refused) {
    const CallStatus status = status_of(*response);
    end_call(status.code, status.message);
  }
  return {};
}

Result<HttpResponse> Call::run_handler() {
  if (auto done = run_method(); !done) return done.error();
  return {};
}

Result<void> Call::run_method() {
  if (failure_) return *failure_;
  const grpc::CallScope scope(*this);
  Result<void> done = method_.run(*method_.service, *this);
  if (done && failure_) return *failure_;
  has_succeeded_ = done.has_value();
  return done;
}

bool Call::end_quietly(const Error& why) {
  const bool is_for_the_client = grpc::is_status(why) || why.code().category() == status_category();
  const bool is_interruption = why == Errc::cancelled || why == Errc::closed;
  // A client may ask for any deadline, so missing it is no fault of the handler's.
  const bool is_clients_timeout =
      why == std::errc::timed_out && time_left != Duration::max() && deadline.passed();
  if (!is_for_the_client && !is_clients_timeout && (is_open() || !is_interruption)) return false;
  return refuse(why);
}

bool Call::refuse(const Error& why) {
  if (has_ended_) return true;
  CallStatus status = status_of(why);
  const bool is_late = deadline.passed();
  if (!is_open() || (was_shed && is_late)) {
    status = {is_late ? Code::deadline_exceeded : Code::cancelled};
  } else if (was_shed) {
    status = {Code::unavailable, "the server is overloaded"};
  }
  end_call(status.code, status.message);
  return true;
}

void Call::on_client_gone() noexcept {
  fail(grpc::status_error(Code::cancelled, "call"));
  // A client's timer starts earlier than ours, so its reset often comes just before our deadline. Admission
  // must still count that as a deadline that was missed.
  const TimePoint time = now();
  if (time_left != Duration::max() && deadline.time() - time <= time_left / 8)
    deadline = std::min(deadline.time(), time);
}

}  // namespace mt::detail::frame
