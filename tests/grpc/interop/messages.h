#pragma once

// grpc.testing's messages, and what the tests of our client expect of them.

#include "grpc/testing/test.mt.h"
#include "peers.h"

namespace servers {

namespace pb = grpc::testing;
using mt::grpc::Code;

constexpr const char* echo_initial = "x-grpc-test-echo-initial";
constexpr const char* echo_trailing = "x-grpc-test-echo-trailing-bin";

template <class Message>
Message with_zeros(int size) {
  Message message;
  message.mutable_payload()->mutable_body()->resize(static_cast<std::size_t>(size));
  return message;
}

inline pb::SimpleRequest simple_request(int response_size = 314159, int size = 271828) {
  auto request = with_zeros<pb::SimpleRequest>(size);
  request.set_response_size(response_size);
  return request;
}

inline pb::StreamingOutputCallRequest ask_for(const std::vector<int>& response_sizes, int size = 0) {
  auto request = with_zeros<pb::StreamingOutputCallRequest>(size);
  for (const int response_size : response_sizes) request.add_response_parameters()->set_size(response_size);
  return request;
}

template <class Request>
Request ask_to_fail(Code code, const std::string& message) {
  Request request;
  request.mutable_response_status()->set_code(static_cast<int>(code));
  request.mutable_response_status()->set_message(message);
  return request;
}

/// Such as "9 zeros", or the error.
template <class Response>
std::string payload_of(const mt::Result<Response>& response) {
  if (!response) return response.error().message();
  const std::string& body = response->payload().body();
  return fmt::format("{} {}", body.size(), body == std::string(body.size(), '\0') ? "zeros" : "other bytes");
}

inline std::string zeros(int size) { return fmt::format("{} zeros", size); }

/// "OK", or the code's name and the server's message. A failure on this side has the whole error instead.
template <class T>
std::string status_text(const mt::Result<T>& result) {
  if (result) return "OK";
  const mt::Error& error = result.error();
  return fmt::format("{}: {}", to_string(mt::grpc::code_of(error)),
                     error.peer_message().empty() ? error.message() : std::string(error.peer_message()));
}

/// The status, if no message is left.
template <class Call>
std::string end_of(Call& call) {
  return call.read(patience) ? "one more message" : status_text(call.status());
}

}  // namespace servers
