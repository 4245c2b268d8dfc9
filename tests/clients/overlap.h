#pragma once

#include <gmock/gmock.h>
#include <micro_thread/hook/hook.h>
#include <micro_thread/micro_thread.h>

#include <ranges>

#include "eventually.h"
#include "folder.h"
#include "server_kinds.h"

using namespace std::chrono_literals;

/// Runs `call(index)` in `count` hooked micro-threads. Returns the most that were inside it at once.
template <class Call>
int most_at_once(int count, Call call) {
  const mt::HookScope hooks;
  const mt::DeadlineScope limit(servers::patience);
  int inside = 0;
  int most = 0;
  for (const auto& outcome : mt::exec_all_task(std::views::iota(0, count), [&](int index) {
         most = std::max(most, ++inside);
         call(static_cast<std::size_t>(index));
         --inside;
       })) {
    outcome.value();
  }
  return most;
}

/// Runs `call`, which would take longer than the test may, in a hooked micro-thread with a short deadline.
template <class Call>
auto cut_short(Call call) {
  const mt::HookScope hooks;
  const mt::DeadlineScope budget(100ms);
  auto outcome = call();
  EXPECT_TRUE(mt::current_deadline().passed());
  return outcome;
}
