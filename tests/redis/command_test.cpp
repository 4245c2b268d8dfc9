#include <gtest/gtest.h>
#include <micro_thread/redis/client.h>

namespace {

static_assert(!mt::redis::Argument<bool> && !mt::redis::Argument<char>);

}  // namespace
