#include <sync_frame/spp/SyncMsg.h>

#include <algorithm>
#include <climits>

namespace SPP_SYNCFRAME {

CSyncMsg::CSyncMsg()
    : _srvbase(nullptr), _commu(nullptr), _flow(0), local_(), from_(), received_(), timeout_(0) {
  ::gettimeofday(&received_, nullptr);
}

int CSyncMsg::GetMsgCost() const {
  timeval time{};
  ::gettimeofday(&time, nullptr);
  timersub(&time, &received_, &time);
  return static_cast<int>(std::clamp<std::int64_t>(time.tv_sec * 1000 + time.tv_usec / 1000, 0, INT_MAX));
}

void CSyncMsg::SetReqPkg(const void* data, int len) {
  _msg_buff.clear();
  if (data != nullptr && len > 0)
    _msg_buff.assign(static_cast<const char*>(data), static_cast<std::size_t>(len));
}

int CSyncMsg::SendToClient(blob_type& blob) {
  constexpr int no_commu = -999;
  return _commu != nullptr ? _commu->sendto(_flow, &blob, _srvbase) : no_commu;
}

}  // namespace SPP_SYNCFRAME
