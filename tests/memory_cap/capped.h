#pragma once

#include <micro_thread/http/client.h>
#include <micro_thread/http/detail/gzip.h>
#include <probe.mt.h>
#include <sync_frame/sync_frame.h>
#include <sys/resource.h>

#include "support/process.h"
#include "support/test.h"

constexpr std::size_t mib = std::size_t{1} << 20U;

/// From now on, the process may take only so much more memory. Past that, allocations fail.
inline void cap_memory(rlim_t more) {
  const rlimit cap{more == RLIM_INFINITY ? more : memory_status("VmData") + more, RLIM_INFINITY};
  ASSERT_EQ(::setrlimit(RLIMIT_DATA, &cap), 0);
}

/// A gigabyte of zeros, in a megabyte of gzip.
inline std::string gzip_bomb() {
  std::string member;
  mt::detail::http::Deflater().write(std::string(mib, '\0'), true, member);
  std::string bomb;
  for (int count = 0; count < 1024; ++count) bomb += member;
  return bomb;
}

inline probe::Note note_of(std::size_t size) {
  probe::Note note;
  note.set_data(std::string(size, '\0'));
  note.set_number(static_cast<std::int64_t>(size));
  return note;
}
