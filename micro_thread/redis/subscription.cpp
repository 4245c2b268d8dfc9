#include <micro_thread/redis/client.h>

namespace mt::redis {

Result<Subscription> Client::subscribe(SubscriptionOptions /*options*/, Deadline /*deadline*/) const {
  return Error(std::errc::not_supported, "subscribe");
}

}  // namespace mt::redis
