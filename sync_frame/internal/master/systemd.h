#pragma once

#include <sync_frame/internal/master/sockets.h>

namespace mt::detail::frame {

/// Those of socket activation, if they are meant for this process. Throws BadResult.
[[nodiscard]] std::vector<InheritedSocket> sockets_from_systemd();

/// Sends a state such as "READY=1" to the service manager, if there is one.
void notify_systemd(std::string_view state);

}  // namespace mt::detail::frame
