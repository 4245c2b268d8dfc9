#include <sync_frame/internal/master/environment.h>

#include <fcntl.h>
#include <micro_thread/base/result.h>

#include <charconv>

namespace mt::detail::frame {

std::string_view variable(const char* name) noexcept {
  const char* value =
      std::getenv(name);  // NOLINT(concurrency-mt-unsafe): the frame changes them only as it starts
  return value != nullptr ? value : "";
}

int leading_number(std::string_view text) noexcept {
  int number = -1;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

UniqueFd claim_inherited(int fd) {
  if (::fcntl(fd, F_SETFD, FD_CLOEXEC) == 0) return UniqueFd(fd);
  throw BadResult(Error::from_errno(errno, "take the inherited descriptor", std::to_string(fd)));
}

}  // namespace mt::detail::frame
