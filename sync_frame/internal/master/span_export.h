#pragma once

#include <memory>

namespace mt::detail::frame {

/// Exports this process's spans for as long as the result lives, if the environment asks for that. A failure
/// is logged, as a server without traces is better than none.
[[nodiscard]] std::shared_ptr<void> start_span_export();

}  // namespace mt::detail::frame
