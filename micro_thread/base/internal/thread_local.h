#pragma once

// Thread-local state on a hot path: one load, where a shared library would call __tls_get_addr.
#define MT_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) constinit thread_local
