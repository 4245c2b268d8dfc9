#pragma once

#include <micro_thread/context/internal/context.h>

#include <span>

namespace mt::detail {

/// Fills `frames` with addresses inside the calls that a suspended context is in, innermost first, and
/// returns how many. It only reads that stack. It finds none but on x86-64.
[[nodiscard]] std::size_t unwind(const Context& context, std::span<std::uintptr_t> frames) noexcept;

/// The same, in a signal handler, for the code that the signal interrupted. Call it once outside one first.
[[nodiscard]] std::size_t unwind_interrupted(std::span<std::uintptr_t> frames) noexcept;

}  // namespace mt::detail
