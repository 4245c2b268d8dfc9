#pragma once

#include <micro_thread/base/detail/list.h>

namespace mt::detail {

class Waiter;

/// Waiters in order of arrival. See internal/waiter.h for how to use one.
using WaitList = List<Waiter, Waiter>;

}  // namespace mt::detail
