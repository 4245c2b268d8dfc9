#pragma once

#include <load/plan.h>
#include <load/tally.h>
#include <micro_thread/base/function_ref.h>
#include <micro_thread/sync/event.h>

namespace load {

using Progress = mt::FunctionRef<void(const Tally& so_far)>;

/// Runs one thread's share of `plan` on the caller's scheduler. It calls `publish` several times a second.
[[nodiscard]] Tally run_worker(const Plan& plan, std::size_t thread, const mt::Event& stop, Progress publish);

}  // namespace load
