#pragma once

#include <string>
#include <vector>

namespace mt::redis {

struct SubscriptionOptions {
  std::vector<std::string> channels{};
};

/// What `Client::subscribe` gives.
class Subscription {};

}  // namespace mt::redis
