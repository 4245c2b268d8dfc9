#include <micro_thread/redis/client.h>

namespace mt::redis {

Result<Transaction> Client::watch(const Keys& /*keys*/, Deadline /*deadline*/) const {
  return Error(std::errc::not_supported, "watch");
}

}  // namespace mt::redis
