#pragma once

#include <google/protobuf/empty.pb.h>
#include <load/plan.h>
#include <micro_thread/grpc/channel.h>

namespace load {

/// A message of any type: all its fields are unknown ones, which protobuf keeps.
using AnyMessage = google::protobuf::Empty;
using GrpcCalls = mt::detail::grpc::Calls;

/// To one address. It retries nothing, so that every failure shows. Throws BadResult for bad metadata.
[[nodiscard]] inline mt::grpc::Channel make_channel(const Plan& plan, const mt::Endpoint& address) {
  mt::grpc::ClientOptions options;
  options.backend = {.addresses = {address.to_string()}, .retries = 0, .eject_after = 0};
  options.authority = plan.http.host;
  options.max_receive = options.max_send = largest_grpc_message;
  for (const std::string& header : plan.http.headers) {
    const std::size_t colon = header.find(':');
    const std::size_t value = std::min(header.find_first_not_of(' ', colon + 1), header.size());
    options.metadata.emplace_back(header.substr(0, colon), header.substr(value));
  }
  return mt::grpc::Channel(std::move(options));
}

/// As opposed to a status that the server chose to send.
[[nodiscard]] inline bool is_connection_failure(const mt::Error& error) noexcept {
  return error == mt::grpc::Code::unavailable && !mt::detail::grpc::is_status(error);
}

}  // namespace load
