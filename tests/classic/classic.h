#pragma once

#include <mt_api.h>

#include "support/peers.h"

using namespace NS_MICRO_THREAD;

inline sockaddr_in classic_address(const mt::Endpoint& endpoint) {
  return *reinterpret_cast<const sockaddr_in*>(endpoint.data());
}

/// Checks a call's code and the errno that it left.
#define EXPECT_CODE(call, code, number) \
  do {                                  \
    errno = 0;                          \
    const auto returned = (call);       \
    const int left = errno;             \
    EXPECT_EQ(returned, code) << #call; \
    EXPECT_EQ(left, number) << #call;   \
  } while (false)
