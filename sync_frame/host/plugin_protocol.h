#pragma once

#include <sync_frame/host/flows.h>
#include <sync_frame/host/plugin.h>
#include <sync_frame/internal/serve/protocol.h>

namespace mt::detail::frame {

/// What a worker process has. Flows outlive the worker, as a plug-in's own micro-threads may.
struct Hosted {
  Flows flows;
  std::optional<Plugin> plugin;
};

/// For streams and for datagrams. Replies leave as they are made.
[[nodiscard]] std::unique_ptr<Protocol> plugin_protocol(Hosted& hosted);

}  // namespace mt::detail::frame
