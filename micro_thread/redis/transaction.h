#pragma once

#include <micro_thread/redis/command.h>
#include <micro_thread/redis/reply.h>

namespace mt::redis {

/// What `Client::watch` gives: a connection on which some keys are watched.
class Transaction {};

}  // namespace mt::redis
