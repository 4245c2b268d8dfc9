#pragma once

#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace bench {

inline void require(bool holds, const char* complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

/// Passes on the result of a system call, or throws its `errno`.
template <class T>
T checked(T result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::system_category(), call);
  return result;
}

}  // namespace bench
