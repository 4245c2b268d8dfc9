#pragma once

#include "server_process.h"

namespace servers {

/// It writes nothing to disk.
extern const ServerKind redis;

/// It has no upstream and reads no file. It knows only that 10-0-1-2.example.test is at 10.0.1.2, and so on.
extern const ServerKind dnsmasq;

}  // namespace servers
