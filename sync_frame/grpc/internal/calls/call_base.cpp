#include <sync_frame/grpc/internal/calls/call_base.h>

#include <micro_thread/grpc/detail/details.h>
#include <micro_thread/http/detail/text.h>
#include <sync_frame/internal/http/status.h>

namespace mt::detail::frame {
namespace {

using grpc::Code;

/// As Google's APIs pair them. Of the codes that share a status, the first stands for it.
constexpr std::array<std::pair<Code, int>, 22> http_statuses{{{Code::ok, 200},
                                                              {Code::invalid_argument, 400},
                                                              {Code::failed_precondition, 400},
                                                              {Code::out_of_range, 400},
                                                              {Code::unauthenticated, 401},
                                                              {Code::permission_denied, 403},
                                                              {Code::not_found, 404},
                                                              {Code::aborted, 409},
                                                              {Code::already_exists, 409},
                                                              {Code::resource_exhausted, 429},
                                                              {Code::cancelled, 499},
                                                              {Code::internal, 500},
                                                              {Code::unknown, 500},
                                                              {Code::data_loss, 500},
                                                              {Code::unimplemented, 501},
                                                              {Code::unavailable, 503},
                                                              {Code::deadline_exceeded, 504},
                                                              {Code::deadline_exceeded, 408},
                                                              {Code::failed_precondition, 412},
                                                              {Code::resource_exhausted, 413},
                                                              {Code::resource_exhausted, 431},
                                                              {Code::unavailable, 502}}};

}  // namespace

const grpc::Metadata& CallBase::metadata() {
  if (metadata_) return *metadata_;
  grpc::Metadata all;
  for (const auto& [name, value] : request_.headers) {
    std::string lowered = name;
    std::ranges::transform(lowered, lowered.begin(), http::to_lower);
    grpc::decode_metadata(lowered, value, all).value();
  }
  return metadata_.emplace(std::move(all));
}

void CallBase::add_header(std::string_view name, std::string_view value) {
  if (has_sent_headers_) {
    throw BadResult(Error(std::errc::invalid_argument, "add a header", name)
                        .with_reason("the headers have left, so it can only be a trailer"));
  }
  grpc::encode_metadata(name, value, headers_).value();
}

void CallBase::add_trailer(std::string_view name, std::string_view value) {
  grpc::encode_metadata(name, value, trailers_).value();
}

void CallBase::add_detail(const grpc::Message& detail) { grpc::append_detail(detail, details_); }

CallStatus status_of(const Error& error) {
  if (const Result<HttpResponse> refusal = as_response(error)) return status_of(*refusal);
  const Code code = mt::grpc::code_of(error);
  if (!grpc::is_status(error)) return {code, code == Code::unknown ? "the handler failed" : ""};
  // One with neither is the frame's own complaint about a message, such as that it is too large.
  const bool is_the_frames = error.peer_message().empty() && error.peer().empty() && error.step() != "call";
  return {code, is_the_frames ? error.message() : std::string(error.peer_message())};
}

CallStatus status_of(const HttpResponse& refusal) {
  const auto* pair = std::ranges::find(http_statuses, refusal.status, &std::pair<Code, int>::second);
  const std::string_view body = std::string_view(refusal.body).substr(0, Error::max_peer_message);
  return {pair != http_statuses.end() && pair->first != Code::ok ? pair->first : Code::unknown,
          body.empty() ? fmt::format("HTTP status {}", refusal.status)
                       : std::string(body.substr(0, body.find_last_not_of("\r\n") + 1))};
}

int http_status_of(Code code) noexcept {
  return std::ranges::find(http_statuses, code, &std::pair<Code, int>::first)->second;
}

}  // namespace mt::detail::frame
