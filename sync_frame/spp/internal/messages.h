#pragma once

// Between CSyncFrame and mt-host.

#include <micro_thread/sync/local.h>
#include <sync_frame/request.h>

namespace mt::detail::frame {

/// What a message carries on from the micro-thread that queued it. While it lives the request is in flight,
/// so a stop or an upgrade waits for it.
struct MessageCause {
  Request request;
  std::shared_ptr<void> flow;
};

extern const Local<MessageCause> message_cause;

/// Cancels this thread's messages, and waits until they have ended.
void end_messages() noexcept;

}  // namespace mt::detail::frame
