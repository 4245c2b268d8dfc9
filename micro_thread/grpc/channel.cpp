#include <micro_thread/grpc/channel.h>

#include <micro_thread/grpc/internal/channel_state.h>

namespace mt::grpc {

Channel::Channel(ClientOptions options)
    : state_(std::make_shared<detail::grpc::ChannelState>(std::move(options))) {}

Channel::Channel(std::string_view address)
    : Channel(ClientOptions{.backend = {.addresses = {std::string(address)}}}) {}

Result<void> Channel::configure(ClientOptions options) { return state_->configure(std::move(options)); }

BackendStats Channel::stats() const {
  state_->group().check_caller();
  return state_->group().stats();
}

}  // namespace mt::grpc
