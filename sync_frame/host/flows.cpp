#include <sync_frame/host/flows.h>

#include <micro_thread/base/detail/unix_offset.h>

namespace mt::detail::frame {
namespace {

constexpr std::size_t most_kept_flows = 16384;

unsigned ipv4_of(const Endpoint& address) noexcept {
  if (address.family() == AF_INET)
    return reinterpret_cast<const sockaddr_in*>(address.data())->sin_addr.s_addr;
  if (address.family() != AF_INET6) return 0;
  const in6_addr& wide = reinterpret_cast<const sockaddr_in6*>(address.data())->sin6_addr;
  return IN6_IS_ADDR_V4MAPPED(&wide) ? wide.s6_addr32[3] : 0;
}

}  // namespace

Flow::Flow(Flows& flows, int fd, const Endpoint& local, const Endpoint& peer)
    : number(flows.enter(*this)), flows_(flows) {
  no_sender_waits_.set();
  info_.fd_ = fd;
  info_.type_ = local.family() == AF_UNIX ? SOCK_TYPE_UNIX : fd < 0 ? SOCK_TYPE_UDP : SOCK_TYPE_TCP;
  info_.localip_ = ipv4_of(local);
  info_.localport_ = local.port();
  info_.remoteip_ = ipv4_of(peer);
  info_.remoteport_ = peer.port();
}

Flow::~Flow() { flows_.by_number_.erase(number); }

blob_type Flow::describe(std::string_view bytes, TimePoint arrival, TConnExtInfo& info) const {
  const Duration time = arrival.time_since_epoch() + UnixOffset::current();
  const std::int64_t microseconds = time / std::chrono::microseconds(1);
  info = info_;
  info.recvtime_ = microseconds / std::micro::den;
  info.tv_usec = microseconds % std::micro::den;
  return {static_cast<int>(bytes.size()), const_cast<char*>(bytes.data()), static_cast<CTCommu*>(&flows_),
          &info};
}

void Flow::reply_as(const Exchange& request) {
  if (!closed_ && !return_address_) return_address_ = request.channel->return_address(request);
}

bool Flow::send(std::string_view bytes) {
  const std::shared_ptr<Flow> self = shared_from_this();  // The connection may end during the wait.
  const std::shared_ptr<Exchange> to = return_address_;
  if (!to) return false;
  Buffer copy(bytes);  // First, as plug-ins reply from static buffers.
  // Plug-ins send a reply in parts, and count on no other coming between unless they wait themselves.
  while (!no_sender_waits_.is_set()) {
    if (!no_sender_waits_.wait()) return false;
  }
  no_sender_waits_.reset();
  const bool has_room = to->channel->wait_for_room(*to, copy.capacity(), {}).has_value();
  no_sender_waits_.set();
  if (!has_room || closed_ || !to->channel->send(*to, std::move(copy))) return false;
  if (info_.fd_ < 0) on_gone();
  return true;
}

void Flow::close() {
  if (return_address_) return_address_->channel->close_after(*return_address_);
  on_gone();
}

void Flow::on_gone() noexcept {
  closed_ = true;
  return_address_.reset();
}

int Flows::sendto(unsigned flow, void* blob, void* /*unused*/) {
  const auto* reply = static_cast<const blob_type*>(blob);
  if (std::this_thread::get_id() != thread_ || is_cutting || reply == nullptr || reply->len < 0) return -1;
  const auto found = by_number_.find(flow);
  if (found == by_number_.end() || !found->second->is_open()) return -1;
  if (reply->len == 0) {
    found->second->close();
    return 0;
  }
  return reply->data != nullptr && found->second->send({reply->data, static_cast<std::size_t>(reply->len)})
             ? 0
             : -1;
}

void Flows::keep_awhile(std::shared_ptr<Flow> flow) {
  kept_.push_back(std::move(flow));
  while (kept_.size() > most_kept_flows || (!kept_.empty() && !kept_.front()->is_open())) kept_.pop_front();
}

unsigned Flows::enter(Flow& flow) {
  while (++last_number_ == 0 || !by_number_.try_emplace(last_number_, &flow).second) continue;
  return last_number_;
}

}  // namespace mt::detail::frame
